[(function_item) (function_signature_item) (closure_expression)] @scope.function
[(block) (for_expression) (if_expression) (while_expression) (match_arm)] @scope.block
(mod_item body: (_) @scope.block)
(impl_item type: (_) @base body: (_) @scope.extension)
(struct_item name: (_) @typename body: (_)? @scope.class)
(enum_item name: (_) @typename body: (_) @scope.class)
(trait_item name: (_) @typename body: (_) @scope.interface)
(trait_item bounds: (_ (_) @base) body: (_) @scope.interface)
(type_item name: (_) @typename type: (_) @type)
(type_parameter name: (_) @generic)

(function_item name: (_) @callable return_type: (_)? @type)
(function_signature_item name: (_) @callable return_type: (_)? @type)
(impl_item type: (_) @owner body: (_ (function_item name: (_) @callable)))
(impl_item type: (_) @owner body: (_ (const_item name: (_) @variable)))

(field_declaration name: (_) @variable type: (_) @type)
(enum_variant name: (_) @variable)
(const_item name: (_) @variable type: (_) @type)
(static_item name: (_) @variable type: (_) @type)
(parameter pattern: (identifier) @variable type: (_) @type)
(let_declaration pattern: (identifier) @variable type: (_)? @type value: (_)? @value)
(for_expression pattern: (identifier) @variable value: (_) @elements)
(closure_parameters (identifier) @variable)
; In a pattern, a capital begins a constant or a variant.
(tuple_pattern (identifier) @variable (#match? @variable "^[a-z_]"))
(tuple_struct_pattern "(" (identifier) @variable (#match? @variable "^[a-z_]"))
(field_pattern name: (shorthand_field_identifier) @variable @part)

(use_declaration argument: (scoped_identifier name: (_) @import @part))
(use_list (identifier) @import @part)
(use_list (scoped_identifier name: (_) @import @part))
(use_as_clause path: [(identifier) @part (scoped_identifier name: (_) @part)] alias: (_) @import)
