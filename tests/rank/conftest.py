from pack.conftest import shop

__all__ = ["shop"]
