"""Each file that people write reads the same however their editor or shell saved it."""

import codecs
import io
import json
import shutil
import sys
from pathlib import Path

import pytest

from agentpack_git import config
from agentpack_git.api import output, packs, skills
from agentpack_git.cli.terminal import read_task
from agentpack_git.errors import SettingsError, TargetError
from agentpack_git.git.repo import discover
from agentpack_git.index.ignore import Ignore, rules_text
from agentpack_git.output.lines import plain_lines
from agentpack_git.text import decode

import calls

EXAMPLE = Path(__file__).parents[2] / "docs/examples/release"
FORMS = {
    "BOM": (codecs.BOM_UTF8, "utf-8", "\n"),
    "CRLF": (b"", "utf-8", "\r\n"),
    "Notepad": (codecs.BOM_UTF8, "utf-8", "\r\n"),
    "PowerShell": (codecs.BOM_UTF16_LE, "utf-16-le", "\r\n"),
    "UTF-16BE": (codecs.BOM_UTF16_BE, "utf-16-be", "\n"),
    "UTF-16LE, no mark": (b"", "utf-16-le", "\r\n"),
    "UTF-16BE, no mark": (b"", "utf-16-be", "\r\n"),
    "two marks": (codecs.BOM_UTF8 * 2, "utf-8", "\n"),
    "converted twice": (b"", "utf-8", "\r\r\n"),
}
# In UTF-16 these hold the bytes of a line feed, and no NUL.
WORDS = "café 上海上海上海 ਊ"


@pytest.fixture(params=FORMS)
def saved(request):
    mark, encoding, ending = FORMS[request.param]
    return lambda text: mark + text.replace("\n", ending).encode(encoding)


def test_settings(repo, saved):
    repo.write({"agentpack.yml": saved(f"context:\n  max_tokens: 900\nverify: |\n  echo {WORDS}\n  true\n")})
    settings = config.load(discover(repo.root))
    assert (settings.max_tokens, settings.verify, settings.warnings) == (900, (f"echo {WORDS}\ntrue",), ())
    repo.write({"agentpack.yml": saved("context:\n\n  max_tokens: many\n")})
    with pytest.raises(SettingsError, match=r"agentpack\.yml:3:"):
        config.load(discover(repo.root))


def test_agentignore(repo, saved):
    hidden = ("first.py", f"{WORDS}/a.py", "inner/last.py")
    rules = {".agentignore": saved(f"first.py\n{WORDS}/\n"), "inner/.agentignore": saved("*.py\n!shown.py\n")}
    repo.commit("Start", dict.fromkeys((*hidden, "inner/shown.py"), "def zebra(): ...\n") | rules)
    for at in (None, "HEAD"):
        found = [file.path for file in packs.pack("zebra", at=at, cwd=repo.root).record.files]
        assert [path for path in found if path.endswith(".py")] == ["inner/shown.py"]
    for path in hidden:
        with pytest.raises(TargetError, match="agentignore"):
            packs.retrieve(path, cwd=repo.root)


@pytest.mark.parametrize("first", ["a.py\n", "ab.py\r\n", "\ufeffa.py\n"])
def test_lines_that_powershell_appended(first):
    rules = Ignore({".agentignore": rules_text(first.encode() + "secret.py\r\n".encode("utf-16-le"))})
    assert rules.hides("secret.py")
    assert rules.hides(first.strip("\ufeff\r\n"))


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("shift_jis", "在庫の表を更新する機能"),
        ("gbk", "检查用户的订单是否已经支付"),
        ("cp949", "사용자의 주문을 확인합니다"),
        ("cp1251", "Отправляет уведомления пользователям"),
        ("latin-1", "»Größe« prüfen"),
        ("latin-1", "señal del año"),
        ("cp1252", "it’s “paid”"),
        ("gbk", "用户不存在"),
        ("cp1251", "Ошибка входа"),
        ("cp1250", "Błąd połączenia"),
    ],
)
@pytest.mark.parametrize("lines_above", [0, 20_000])
def test_legacy_encodings(encoding, words, lines_above):
    text = "import orders\n" * lines_above + f"def check(order):\n    # {words}\n    return order.paid\n"
    assert decode(text.encode(encoding)) == text


def test_each_answer_names_a_guessed_encoding(repo):
    text = 'def greeting():\n    return "Добрый день"\n'
    repo.commit("Start", {"old.py": text.encode("cp1251"), "new.py": text.replace("greeting", "welcome")})
    for command in (("retrieve", "old.py"), ("find", "greeting"), ("pack", "change greeting in old.py")):
        said = repo.run(*command).stdout
        assert "Добрый день" in said
        assert said.count("guessed to be cp1251") == 1
    assert "guessed" not in repo.run("retrieve", "new.py").stdout


@pytest.mark.parametrize(("declared", "codec"), [("ISO-8859-5", "iso8859-5"), ("UTF-16LE-BOM", "utf-16")])
def test_an_encoding_that_git_knows_is_not_guessed(repo, declared, codec):
    repo.write({".gitattributes": f"*.py working-tree-encoding={declared}\n"})
    repo.commit("Start", {"clean.py": 'sign = "Ж"\n'.encode(codec)})
    repo.write({"new.py": 'sign = "Щ"\n'.encode(codec)})
    for command in (("retrieve", "clean.py", "new.py"), ("find", "sign")):
        said = repo.run(*command).stdout
        assert '"Ж"' in said and '"Щ"' in said and "guessed" not in said


def test_find_searches_a_declared_encoding_that_does_not_extend_ascii(repo):
    repo.write({".gitattributes": "*.cbl working-tree-encoding=IBM037\n"})
    repo.commit("Start", {"pay.cbl": "MOVE TOTAL\n".encode("cp037")})
    assert "1: MOVE TOTAL" in repo.run("find", "TOTAL").stdout


def test_plain_utf8_does_not_load_the_detector(repo):
    script = "import sys; from agentpack_git.text import decode, is_binary\n"
    script += "data = '\\ufeffcaf\\xe9 \\ufffd'.encode(); decode(data), is_binary(data)\n"
    script += "print('chardet' in sys.modules)"
    assert repo.call(sys.executable, "-c", script).stdout == "False\n"


def test_a_stray_nul_does_not_make_utf16():
    assert decode("café\nab\n\0more\n".encode()) == "café\nab\n\0more\n"


def test_a_skill_pack_with_its_skills_menus_memory_and_schema(repo, saved):
    folder = shutil.copytree(EXAMPLE, repo.root / ".agents/packs/release")
    needs = "allowed-tools: update_ticket\nqueries: [open_tickets, named_tickets]"
    repo.write({folder / "skills/triage/SKILL.md": f"---\nname: triage\ndescription: {WORDS}\n{needs}\n---\n{WORDS}\n"})

    def seen(session):
        turns = ({"message": "/ship"}, {"message": "/triage"}, {"callback": "i18n:help", "locale": "pt"})
        prompts = [skills.compile_prompt(**turn, session=session, cwd=repo.root) for turn in turns]
        attached = skills.skill_view("changelog", "references/style.md", cwd=repo.root)
        return skills.skill_check(cwd=repo.root), [(prompt.text, prompt.tools) for prompt in prompts], attached

    clean = seen("one")
    assert clean[0].problems == ()
    repo.write({path: saved(path.read_text(encoding="utf-8")) for path in folder.rglob("*.*")})
    assert seen("two") == clean


@pytest.mark.parametrize("whole", [True, False], ids=["JSON", "JSON Lines"])
def test_history(repo, saved, whole):
    repo.write({".agents/skills/ship/SKILL.md": "---\nname: ship\ndescription: Ship it\n---\nGo.\n"})
    said = [{"role": "user", "content": WORDS}, {"role": "assistant", "content": "two\nlines"}]
    parts = [json.dumps(part, ensure_ascii=False, indent=2 if whole else None) for part in ([said] if whole else said)]
    repo.write({"history": saved("\n".join(parts) + "\n")})
    assert list(skills.compile_prompt("and now?", history="history", cwd=repo.root).messages[1:3]) == said


@pytest.mark.parametrize("text", [f"fix {WORDS}\n\nand more", "修复登录超时的问题\n以及重试"])
def test_a_task_from_its_file_and_from_a_pipe(repo, saved, monkeypatch, text):
    repo.write({".agentpack/task.md": saved(text + "\n")})
    assert calls.current_task(cwd=repo.root).text == text
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(saved(text + "\n"))))
    assert read_task(["-"]) == text + "\n"


def test_a_saved_log(saved):
    log = (Path(__file__).parents[1] / "output/logs/pytest.log").read_text(encoding="utf-8")
    assert output.compress_output(saved(log)).text == output.compress_output(log).text


@pytest.mark.parametrize(
    ("data", "lines"),
    [
        ("✓ adds\n✕ Größe\n".encode() + b"\xff", ["✓ adds", "✕ Größe", "\ufffd"]),
        ("Fehler: Größe prüfen".encode("latin-1"), ["Fehler: Größe prüfen"]),
    ],
)
def test_a_log_with_a_stray_byte_or_in_a_code_page(data, lines):
    assert plain_lines(data) == lines
