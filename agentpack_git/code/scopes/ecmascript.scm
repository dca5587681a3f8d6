; What JavaScript and TypeScript share.
[(arrow_function) (method_definition)] @scope.function
[(function_declaration) (function_expression) (generator_function_declaration) (generator_function)] @scope.detached
[(statement_block) (for_statement) (for_in_statement) (catch_clause)] @scope.block
(class_body) @scope.class
(object (method_definition)) @scope.object
(class_declaration name: (_) @typename body: (_) @scope.class)

(function_declaration name: (_) @callable)
(generator_function_declaration name: (_) @callable)
(method_definition name: (_) @callable)
(return_statement (_) @returned)
(arrow_function body: [(call_expression) (new_expression) (member_expression)] @returned)

(variable_declarator name: (identifier) @variable value: (_)? @value)
(variable_declarator name: (identifier) @callable value: [(arrow_function) (function_expression)])
(variable_declarator name: (object_pattern (shorthand_property_identifier_pattern) @variable @part) value: (_) @value)
(variable_declarator name: (object_pattern (pair_pattern key: (_) @part value: (identifier) @variable)) value: (_) @value)
(shorthand_property_identifier_pattern) @variable @part
(pair_pattern key: (_) @part value: (identifier) @variable)
(array_pattern (identifier) @variable)
(rest_pattern (identifier) @variable)
(assignment_pattern left: (identifier) @variable)
(arrow_function parameter: (_) @variable)
(catch_clause parameter: (identifier) @variable)
(for_in_statement kind: _ left: (identifier) @variable)
(for_in_statement kind: _ left: (identifier) @variable "of" right: (_) @elements)

(import_statement (import_clause (identifier) @import @default) source: (string (_) @module))
(import_statement (import_clause (namespace_import (identifier) @import)) source: (string (_) @module))
(import_statement
  (import_clause (named_imports (import_specifier name: (_) @import @part !alias))) source: (string (_) @module))
(import_statement
  (import_clause (named_imports (import_specifier name: (_) @part alias: (_) @import))) source: (string (_) @module))
(export_statement (export_clause (export_specifier name: (_) @import @part !alias)) source: (string (_) @module))
(export_statement (export_clause (export_specifier name: (_) @part alias: (_) @import)) source: (string (_) @module))
(export_statement (namespace_export (identifier) @import) source: (string (_) @module))
(export_statement "*" source: (string (_) @wildcard))
(export_statement (export_clause (export_specifier name: (_) @value alias: (_) @variable)) !source)
(export_statement value: (_) @default)
(export_statement "default" declaration: (_ name: (_) @default))
(assignment_expression left: (member_expression) @_exports right: (_) @default (#eq? @_exports "module.exports"))
