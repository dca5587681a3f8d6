[(method_declaration) (constructor_declaration) (local_function_statement) (lambda_expression)] @scope.function
[(operator_declaration) (conversion_operator_declaration) (indexer_declaration) (delegate_declaration)] @scope.function
[(block) (for_statement) (foreach_statement) (catch_clause) (using_statement) (arrow_expression_clause)] @scope.block
(class_declaration name: (_) @typename body: (_) @scope.class)
(struct_declaration name: (_) @typename body: (_) @scope.class)
; The whole declaration is the scope, since the parameters of a record are members.
(record_declaration name: (_) @typename) @scope.class
(enum_declaration name: (_) @typename body: (_) @scope.class)
(interface_declaration name: (_) @typename body: (_) @scope.interface)
(class_declaration (base_list (_) @base) body: (_) @scope.class)
(struct_declaration (base_list (_) @base) body: (_) @scope.class)
(record_declaration (base_list [(identifier) (generic_name) (qualified_name)] @base)) @scope.class
(record_declaration (base_list (primary_constructor_base_type type: (_) @base))) @scope.class
(interface_declaration (base_list (_) @base) body: (_) @scope.interface)
(type_parameter name: (_) @generic)
(using_directive name: (_) @typename (_) @type)

(method_declaration returns: (_) @type name: (_) @callable)
(local_function_statement type: (_) @type name: (_) @callable)

(variable_declaration type: (_) @type (variable_declarator name: (_) @variable))
(variable_declarator name: (_) @variable "=" (_) @value)
(property_declaration type: (_) @type name: (_) @variable)
(enum_member_declaration name: (_) @variable)
(parameter type: (_)? @type name: (_) @variable)
(implicit_parameter) @variable
(foreach_statement type: (_) @type left: (identifier) @variable right: (_) @elements)
(catch_declaration type: (_) @type name: (_) @variable)
(declaration_pattern type: (_) @type name: (_) @variable)
(declaration_expression type: (_) @type name: (_) @variable)
(recursive_pattern name: (_) @variable)
(from_clause name: (_) @variable)
(let_clause . (identifier) @variable)
(join_clause (identifier) @variable . "in")
; Releases of the grammar differ in their nodes for `var (a, b)`.
((_ "(" name: (identifier) @variable) @_tuple (#match? @_tuple "^[(][\\w\\s,()]*[)]$"))
