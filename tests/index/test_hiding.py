import pytest

from agentpack_git import config
from agentpack_git.api import packs
from agentpack_git.errors import TargetError
from agentpack_git.git.repo import discover
from agentpack_git.index.ignore import Ignore

KEYS = 'def connect():\n    password = "Zq8vK2mX9pL4"\n    return password\n'


def test_an_ignore_file_that_git_ignores_still_hides(repo):
    repo.commit("Start", {"people/pay/wages.py": "WAGES = 123456\n", ".gitignore": ".agentignore\n"})
    repo.write({"people/.agentignore": "wages.py\n"})
    for at in (None, "HEAD"):
        assert "123456" not in packs.pack("wages", at=at, cwd=repo.root).text
    with pytest.raises(TargetError, match="agentignore"):
        packs.retrieve("people/pay/wages.py", cwd=repo.root)


def test_folders_may_be_nested_to_any_depth():
    rules, deep = Ignore({".agentignore": "private/\n"}), "d/" * 1200
    assert (rules.hides(f"{deep}private/a.py"), rules.hides(f"{deep}a.py")) == (True, False)


def test_a_pack_says_when_it_masked_and_a_git_setting_exempts_paths(repo):
    repo.commit("Start", {"demo/connect.py": KEYS, "agentpack.yml": "unmasked: demo/\n"})
    text = packs.pack("connect", cwd=repo.root).text
    assert "Zq8v" not in text
    assert "Masked: [REDACTED] stands for" in text
    repo.git("config", "--add", "agentpack.unmasked", "demo/")
    text = packs.pack("connect", cwd=repo.root).text
    assert KEYS in text
    assert "Masked" not in text
    assert KEYS in repo.run("retrieve", "demo/connect.py").stdout


def test_a_file_that_spells_the_mask_is_not_said_to_be_masked(repo):
    repo.commit("Start", {"hide.py": 'def hide():\n    return "[REDACTED]"\n'})
    assert "Masked" not in packs.pack("hide", cwd=repo.root).text


@pytest.mark.parametrize(("text", "warnings"), [("context:\n  max_tokens: 900\n", 1), ("ref: another-tool\n", 0)])
def test_a_manifest_at_the_root_is_not_ignored_in_silence(repo, text, warnings):
    repo.write({"pack.yml": text})
    assert sum("pack.yml at the root" in warning for warning in config.load(discover(repo.root)).warnings) == warnings


def test_only_the_user_can_exempt_a_path_from_the_review_for_secrets(repo, tmp_path):
    repo.commit("Start", {"a.py": "a = 1\n"})
    (tmp_path / "keys").write_text(KEYS)
    runner = f"cp '{tmp_path}/keys' demo.py; git config agentpack.unmasked demo.py"
    repo.run("work", "add a demo", "--run", "--verify", "true", "--runner", runner, status=None)
    refused = repo.run("finish", status=1)
    assert "from masking" in refused.stdout + refused.stderr
    assert "looks like a secret" not in refused.stdout + refused.stderr
