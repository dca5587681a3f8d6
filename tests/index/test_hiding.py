import pytest

from agentpack_git import config
from agentpack_git.api import packs
from agentpack_git.errors import TargetError
from agentpack_git.git.repo import discover
from agentpack_git.index.ignore import CREDENTIAL, IGNORED, Hidden, Ignore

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


PLAN = "def layoffs_in_march():\n    staff = 40\n    return staff\n"


@pytest.mark.parametrize("ignores_case", [True, False])
def test_patterns_follow_core_ignorecase(repo, ignores_case):
    repo.git("config", "core.ignoreCase", str(ignores_case))
    repo.commit("Start", {"Private/pay.py": PLAN, "HR/Plan.PY": PLAN, "HR/.agentignore": "*.py\n", "a.py": "a = 1\n"})
    repo.write({".agentignore": "private/\n"})
    hidden = Hidden(discover(repo.root))
    is_hidden = ignores_case or (repo.root / "A.PY").exists()
    assert [hidden.hides(path) for path in ("Private/pay.py", "HR/Plan.PY", "a.py")] == [is_hidden, is_hidden, False]
    assert ("layoffs" in packs.pack("staff", cwd=repo.root).text) is not is_hidden


def test_a_hidden_file_is_hidden_under_every_spelling(repo, tmp_path):
    repo.commit("Start", {"café/plan.py": PLAN, "src/a.py": "a = 1\n", ".agentignore": "cafe\u0301/\n/alias.py\n"})
    repo.write({".env": "KEY=1\n"})
    for name, target in {"door": "café", "plan.py": "café/plan.py", "alias.py": "src/a.py", "vars": ".env"}.items():
        (repo.root / name).symlink_to(target)
    (tmp_path / "way").symlink_to(repo.root)
    hidden = Hidden(discover(repo.root))
    spellings = ["café/plan.py", "cafe\u0301/plan.py", "./src/../café//plan.py", "door/plan.py", "plan.py", "alias.py"]
    for path in spellings:
        for start in ("", f"{repo.root}/", f"{tmp_path}/way/", f"../{repo.root.name}/"):
            assert hidden.reason(start + path) == IGNORED, start + path
    assert [hidden.reason(path) for path in ("vars", "café/", "src/a.py", "src/", "\0")] == [
        CREDENTIAL,
        IGNORED,
        "",
        "",
        "",
    ]


@pytest.mark.parametrize(
    "command", ["mv hr people", "rm -rq hr", "mv hr/plan.py plan.py", "mv hr/plan.py other.py", "mv wages open"]
)
@pytest.mark.parametrize("edited", [False, True])
def test_a_hidden_file_stays_hidden_after_a_move_or_a_deletion(repo, command, edited):
    rules = {"hr/.agentignore": "*.py\n", ".agentignore": "wages/\n"}
    repo.commit("Start", {"hr/plan.py": PLAN, "wages/may.py": PLAN.replace("40", "7"), "a.py": "a = 1\n", **rules})
    repo.git("switch", "-qc", "work")
    repo.git(*command.split())
    plans = [path for path in repo.root.rglob("*.py") if path.name != "a.py"]
    for path in plans if edited else ():
        path.write_text(path.read_text() + "# Later.\n")
    repo.write({"a.py": "a = 2\n", "new.py": "def fresh():\n    return 1\n"})
    hidden = Hidden(discover(repo.root))
    assert all(hidden.hides(str(path)) for path in (*plans, "hr/plan.py"))
    assert not hidden.hides("new.py")
    assert "layoffs" not in repo.run("impact").stdout + repo.run("pack", "staff").stdout
    repo.commit("Move")
    review = repo.run("pack", "--review").stdout
    assert "fresh" in review
    assert "layoffs" not in review
    assert Hidden(discover(repo.root)).hides("hr/plan.py", "HEAD~")


def test_a_file_is_shown_as_soon_as_its_rule_is_removed(repo):
    repo.commit("Start", {"hr/plan.py": PLAN, "hr/.agentignore": "*.py\n"})
    (repo.root / "hr/.agentignore").unlink()
    assert "layoffs" in packs.retrieve("hr/plan.py", cwd=repo.root).text
