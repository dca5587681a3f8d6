"""Telling a symbol's uses from its namesakes', with no compiler and no build settings.

`tracing` visits each place where the name stands. The resolver says what the name stands for there, in three layers:
`names` for scopes and imports, `types` for members and inheritance, `resolver` for expressions. `verdicts` compares
that with the symbol. Each answer of the resolver lists all that is possible, with None for what it could not work out.
"""
