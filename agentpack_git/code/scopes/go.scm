[(function_declaration) (method_declaration) (func_literal) (method_elem) (function_type)] @scope.function
[(block) (for_statement) (if_statement) (expression_switch_statement) (type_switch_statement)] @scope.block
[(expression_case) (type_case) (default_case) (communication_case)] @scope.block
(struct_type) @scope.class
(interface_type) @scope.interface
(struct_type (field_declaration_list (field_declaration !name type: (_) @base))) @scope.class
(interface_type (type_elem) @base) @scope.interface
(type_spec name: (_) @typename type: (_) @type)
(type_spec name: (_) @typename type: (struct_type) @scope.class)
(type_spec name: (_) @typename type: (interface_type) @scope.interface)
(type_alias name: (_) @typename type: (_) @type)
(type_parameter_declaration name: (_) @generic)

(function_declaration name: (_) @callable result: (_)? @type)
(method_elem name: (_) @callable result: (_)? @type)
(method_declaration receiver: (_ (parameter_declaration type: (_) @owner)) name: (_) @callable result: (_)? @type)

(parameter_declaration (identifier) @variable type: (_) @type)
(variadic_parameter_declaration name: (_) @variable)
(field_declaration (field_identifier) @variable type: (_) @type)
(const_spec (identifier) @variable)
(var_spec (identifier) @variable type: (_)? @type)
(var_spec . (identifier) @variable value: (_ . (_) @value))
(short_var_declaration left: (_ (identifier) @variable))
(short_var_declaration left: (_ . (identifier) @variable) right: (_ . (_) @value))
(range_clause left: (_ (identifier) @variable) ":=")
(range_clause left: (_ (_) (identifier) @variable) ":=" right: (_) @elements)
(receive_statement left: (_ (identifier) @variable) ":=")
(type_switch_statement alias: (_ (identifier) @variable))

(package_clause (_) @package)
(import_spec !name path: (_ (_) @import @module))
(import_spec name: (package_identifier) @import path: (_ (_) @module))
(import_spec name: (dot) path: (_ (_) @wildcard))
