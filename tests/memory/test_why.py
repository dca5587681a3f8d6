"""`why` and the search of commit messages, with no notes unless a test makes some."""

import pytest

from agentpack_git.api import memory
from agentpack_git.errors import TargetError

import calls

SEND = """\
def send(message, connection):
    payload = message.encode('utf-8')
    connection.write(payload, timeout=5)
    return connection.read_reply()
"""
OTHER = "def close(connection):\n    connection.shutdown_both_ways()\n"


def why(shop, target, **options):
    return calls.why(target, cwd=shop.root, **options)


def subjects(answer):
    return [commit.subject for commit in answer.commits]


@pytest.fixture
def mail(shop):
    shop.commit("Add sending", {"mail.py": f"{OTHER}\n\n{SEND}"})
    body = "See the report.\n\nThe relay needs 20 s because it scans\nattachments. Thanks.\n\nSigned-off-by: A <a@b>"
    shop.commit(f"Wait longer\n\n{body}", {"mail.py": shop.read("mail.py").replace("=5", "=30")})
    shop.commit("Close quietly", {"mail.py": shop.read("mail.py").replace("both_ways", "quietly")})
    return shop


def test_commits_come_with_their_reasons_reverts_and_facts(mail):
    tried = mail.commit(
        "Retry sending", {"mail.py": mail.read("mail.py").replace("    return", "    retry()\n    return")}
    )
    mail.git("revert", "-n", tried)
    mail.commit(f'Revert "Retry sending"\n\nThis reverts commit {tried}.\n\nMail went out twice.')
    fact = calls.remember("The relay drops idle connections", "send", cwd=mail.root)
    answer = why(mail, "mail.py::send", limit=3)
    assert [(commit.subject, commit.reason) for commit in answer.commits] == [
        ('Revert "Retry sending"', "Mail went out twice."),
        ("Wait longer", "The relay needs 20 s because it scans attachments."),
        ("Add sending", "Add sending"),
    ]
    assert (answer.total, answer.lessons) == (4, (fact.lesson,)) and fact.lesson.text in answer.text
    assert why(mail, "close").lessons == ()


def test_it_follows_moves_and_skips_reformats(mail):
    send = mail.read("mail.py").partition("\n\n\n")[2]
    mail.commit("Reorder", {"mail.py": f"{send}\n\n{OTHER * 4}"})
    mail.commit("Split", {"mail.py": OTHER * 4, "net/out.py": f"import os\n\n\n{send}"})
    mail.commit("Rename", {"net/out.py": None, "net/smtp é.py": mail.read("net/out.py")})
    path = "net/smtp é.py"
    mail.commit("Tidy", {path: mail.read(path).replace("'", '"').replace("(payload, ", "(\n        payload, ")})
    listed = mail.commit("Shorter names", {path: mail.read(path).replace("payload", "data")})
    mail.commit("Ignore", {".git-blame-ignore-revs": f"# Names\r\n{listed}\r\n"})
    assert subjects(why(mail, f"{path}::send")) == ["Wait longer", "Add sending"]
    assert subjects(why(mail, path)) == ["Split"]


def test_lines_are_those_of_the_work_tree(mail):
    mail.write({"mail.py": f"import os\nimport re\n\n{mail.read('mail.py')}", "new.py": "x = 1\n"})
    assert subjects(why(mail, "mail.py:10")) == ["Wait longer", "Add sending"]
    for target in ("mail.py:1-2", "new.py"):
        assert "No commit holds" in why(mail, target).text
    with pytest.raises(TargetError, match="no line 99"):
        why(mail, "mail.py:99")


def test_the_text_is_short_and_the_list_is_not_cut_by_that(mail):
    for number in range(6):
        reason = f"It failed because {'the relay was slow and ' * 12}then stopped."
        mail.commit(f"Step {number} {'x' * 100}\n\n{reason}", mail.touch("mail.py"))
    answer = mail.json("why", "mail.py")
    assert len(answer["commits"]) == 5 and len(answer["text"]) <= 1500 and "of 9 found" in answer["text"]


def test_messages_are_searched_by_name_and_by_word(mail):
    mail.commit("Make send_file stream", mail.touch("mail.py"))
    mail.commit("Catalogue\n\nNow send_file is listed.", mail.touch("mail.py"))

    def found(query):
        return subjects(memory.search_memory(query, cwd=mail.root))

    assert found("send_file") == ["Make send_file stream", "Catalogue"]
    assert found("why is the attachment scanned by a giraffe") == ["Wait longer"]
    assert found("log") == found("[") == found("") == []


def test_a_clone_says_what_it_lacks(mail, tmp_path):
    shallow = mail.clone(tmp_path / "shallow", "--depth=1")
    assert "shallow" in why(shallow, "mail.py::send").text
    assert "shallow" in memory.search_memory("close", cwd=shallow.root).notice
    assert "sync" in shallow.run("memory").stderr
    mail.git("config", "uploadpack.allowFilter", "true")
    partial = why(mail.clone(tmp_path / "partial", "--filter=blob:none"), "mail.py::send")
    assert "lacks old versions" in partial.text and "Wait longer" in subjects(partial)
