[(function_declaration) (secondary_constructor)] @scope.function
; A lambda may be given a receiver, whose members it then sees.
(lambda_literal) @scope.detached
[(for_statement) (control_structure_body) (anonymous_initializer) (getter) (setter) (catch_block)] @scope.block
; The whole declaration is the scope, since the constructor's parameters are members.
(class_declaration (type_identifier) @typename) @scope.class
(object_declaration (type_identifier) @typename) @scope.class
(class_declaration (delegation_specifier [(user_type) @base (constructor_invocation (user_type) @base)])) @scope.class
(object_declaration (delegation_specifier [(user_type) @base (constructor_invocation (user_type) @base)])) @scope.class
(object_literal (delegation_specifier [(user_type) @base (constructor_invocation (user_type) @base)])) @scope.class
(type_alias (type_identifier) @typename (user_type) @type)
(type_parameter (type_identifier) @generic)

(function_declaration (simple_identifier) @callable)
(function_declaration (simple_identifier) @callable [(user_type) (nullable_type)] @type)

(variable_declaration (simple_identifier) @variable)
(variable_declaration (simple_identifier) @variable [(user_type) (nullable_type)] @type)
(property_declaration (variable_declaration (simple_identifier) @variable) "=" . (_) @value)
(class_parameter (simple_identifier) @variable . (_) @type)
(parameter (simple_identifier) @variable . (_) @type)
(catch_block (simple_identifier) @variable)
(parameter_with_optional_type (simple_identifier) @variable)
(enum_entry (simple_identifier) @variable)

(package_header (identifier) @package)
(import_header (identifier (simple_identifier) @import @part .) @module .)
(import_header (identifier (simple_identifier) @part .) @module (import_alias (type_identifier) @import))
