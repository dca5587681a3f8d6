import pytest

from agentpack_git import config
from agentpack_git.errors import SettingsError
from agentpack_git.git.repo import discover

TEAM = "context: {max_tokens: 6000}\nverify: [pytest -q]\nloop:\n  runner: claude\nfinish: {pre_push: off}\n"
BOMB = "a: &a [x, x, x, x, x, x, x, x]\n" + "".join(
    f"{name}: &{name} [{', '.join([f'*{before}'] * 8)}]\n" for before, name in zip("abcdefgh", "bcdefghi", strict=True)
)


def load(repo):
    return config.load(discover(repo.root))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_teams_file(repo, encoding):
    repo.write({"agentpack.yml": TEAM.replace("\n", "\r\n").encode(encoding)})
    settings = load(repo)
    assert (settings.max_tokens, settings.verify, settings.pre_push) == (6000, ("pytest -q",), "off")
    assert settings.committed == {"max_tokens", "verify", "runner", "pre_push"}


def test_no_break_spaces_from_a_web_page_are_layout_but_stay_in_values(repo):
    repo.write({"agentpack.yml": "loop:\n\xa0\xa0timeout:\xa05\nverify:\n\xa0\xa0-\xa0grep\xa0x\n"})
    assert (load(repo).timeout, load(repo).verify) == (5, ("grep\xa0x",))


def test_git_config_overrides_it_and_is_not_committed(repo):
    repo.write({"agentpack.yml": TEAM})
    repo.git("config", "--add", "agentpack.verify", "ruff check")
    repo.git("config", "--add", "agentpack.verify", "mypy")
    repo.git("config", "agentpack.quota.dailyTokens", "5k")
    settings = load(repo)
    assert (settings.verify, settings.daily_tokens) == (("ruff check", "mypy"), 5000)
    assert "verify" not in settings.committed


def test_an_unknown_key_is_a_warning_with_the_nearest(repo):
    repo.write({"agentpack.yml": "Context:\n  max_token: 5\n  History-Window: 3\n"})
    settings = load(repo)
    assert settings.warnings == (
        "agentpack.yml:2: unknown setting 'Context.max_token'; did you mean 'context.max_tokens'?",
    )
    assert settings.history_window == 3


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("loop:\n  timeout: soon\n", ":2: loop.timeout must be a whole number"),
        ("verify: [a\n", "not valid YAML"),
        ("loop:\n\ttimeout: 5\n", ":2: not valid YAML: indent with spaces"),
        ("```yaml\nverify: a\n```\n", ":1: .* Markdown fence"),
        ("- a\n", "key: value"),
        ("context: 5\n", "context must hold"),
        ("verify: a\nverify: b\n", ":2: 'verify' is given twice"),
        ("verify: !!python/object/apply:os.getcwd []\n", "not valid YAML"),
        ("a: &a [*a]\n", "deeper than the limit"),
        ("a: " + "[" * 50_000, "deeper than the limit"),
        (BOMB, "aliases expanded"),
        ("#" * 300_000, "larger than the limit"),
    ],
    ids=range(12),
)
def test_bad_settings_name_their_cause(repo, text, cause):
    repo.write({"agentpack.yml": text})
    with pytest.raises(SettingsError, match=cause):
        load(repo)
