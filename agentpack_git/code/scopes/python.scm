[(function_definition) (lambda)] @scope.function
[(list_comprehension) (set_comprehension) (dictionary_comprehension) (generator_expression)] @scope.block
(class_definition name: (_) @typename body: (_) @scope.class)
(class_definition superclasses: (_ [(identifier) (attribute) (subscript)] @base) body: (_) @scope.class)

(function_definition name: (_) @callable return_type: (_)? @type)
(return_statement (_) @returned)
(type) @annotation

(parameters (identifier) @variable)
(lambda_parameters (identifier) @variable)
(default_parameter name: (identifier) @variable)
(typed_parameter (identifier) @variable type: (_) @type)
(typed_default_parameter name: (_) @variable type: (_) @type)
(list_splat_pattern (identifier) @variable)
(dictionary_splat_pattern (identifier) @variable)

(assignment left: (identifier) @variable type: (_)? @type right: (_)? @value)
(assignment
  left: (attribute object: (identifier) @_self attribute: (_) @field) type: (_)? @type right: (_)? @value
  (#eq? @_self "self"))
(pattern_list (identifier) @variable)
(tuple_pattern (identifier) @variable)
(list_pattern (identifier) @variable)
(case_pattern (dotted_name . (identifier) @variable .))
(keyword_pattern (dotted_name . (identifier) @variable .))
(as_pattern (case_pattern) (identifier) @variable)
(type_alias_statement left: (type (identifier) @typename) right: (_) @type)
(named_expression name: (_) @variable value: (_) @value)
(for_statement left: (identifier) @variable right: (_) @elements)
(for_in_clause left: (identifier) @variable right: (_) @elements)
(as_pattern_target [(identifier) @variable (tuple (identifier) @variable)])
(except_clause (as_pattern . (_) @type (as_pattern_target (identifier) @variable)))
(global_statement (identifier) @global)
(nonlocal_statement (identifier) @nonlocal)

(import_statement name: (dotted_name . (identifier) @import @module))
(import_statement name: (aliased_import name: (_) @module alias: (_) @import))
(import_from_statement module_name: (_) @module name: (dotted_name) @import @part)
(import_from_statement module_name: (_) @module name: (aliased_import name: (_) @part alias: (_) @import))
(import_from_statement module_name: (_) @wildcard (wildcard_import))
