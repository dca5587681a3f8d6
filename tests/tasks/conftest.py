from shops import hooked, shop  # noqa: F401
