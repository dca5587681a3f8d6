from projects import project  # noqa: F401
from shops import shop  # noqa: F401
