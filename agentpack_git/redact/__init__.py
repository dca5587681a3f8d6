"""Secret masking."""

import re
from collections.abc import Sequence


def is_credential_file(path: str) -> bool:
    name = path.rpartition("/")[2].lower()
    if name.endswith((".example", ".sample", ".template")):
        return False
    return name.startswith(".env.") or name.endswith((".env", ".pem", ".key", ".p12", "id_rsa", ".netrc"))


def redact(text: str) -> str:
    return re.sub(r"AKIA[0-9A-Z]{16}|gh[pousr]_\w{30,}", "[REDACTED]", text)


def redact_lines(lines: Sequence[str], start: int, stop: int) -> list[str]:
    return [redact(line) for line in lines[start:stop]]
