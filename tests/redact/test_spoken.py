"""Passwords that are told in a sentence."""

import pytest

from agentpack_git.redact.spoken import masked


@pytest.mark.parametrize(
    "text",
    [
        "my password is <plum4tree> and the host is db",
        "The password for the staging db is <S3cure!pass>.",
        "my password is <swordfish>",
        "try it with password: <plum4tree> or pw is <Pe4r&tree>",
        "log in with admin / <plum4tree>",
        'the passphrase is "<purple garden gate>"',
        "the PIN is <4821>",
        "the api key is <9f8a7b6c5d4e3f2a>",
        "the password is optional",
        "the password is wrong.",
        "hash the password with sha256",
        "the password is checked in auth2.py",
        "the password is at least 12 characters",
        "the key is user_id, and the token is expired",
        "login with oauth2",
    ],
)
def test_only_the_password_is_masked(text):
    parts = text.replace(">", "<").split("<")
    assert masked("".join(parts)) == "[REDACTED]".join(parts[::2])
