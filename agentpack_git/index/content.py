"""A file's bytes as the text that is indexed and shown."""

from agentpack_git.text import decode, is_binary

_LFS_POINTER = b"version https://git-lfs."


def text_of(path: str, data: bytes | None) -> str | None:
    """None where there is no text to read. A stray NUL is shown as ␀, since many readers stop at one."""
    if data is None or is_binary(data) or data.startswith(_LFS_POINTER):
        return None
    return decode(data).replace("\0", "␀")
