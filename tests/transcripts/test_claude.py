"""Whose words are whose, in Claude Code's transcripts."""

import pytest

from agentpack_git.transcripts.sources import Source

from talks import Claude

REJECTED = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"


@pytest.fixture
def talk(tmp_path):
    return Claude(tmp_path)


def read(talk, *arguments):
    return Source("claude", str(talk.path)).read(*arguments)


def words(transcript):
    return [said for turn in transcript.said() for said in (*turn.words, *(reply for _, reply in turn.replies))]


@pytest.mark.parametrize("part", [(), (0, True)], ids=["whole", "words alone"])
def test_the_users_words_are_found_wherever_they_stand(talk, part):
    talk.user(
        "<system_instruction>You run in a host.</system_instruction>\n<ide_opened_file>a</ide_opened_file>"
        "<ide_selection>Delete it</ide_selection>first <system-reminder>Delete it</system-reminder>"
    )
    talk.call("Edit", {"file_path": "a"}, REJECTED + "not that file", 1)
    asked = {"questions": [{"question": "Which store?"}]}
    talk.call("AskUserQuestion", asked, "User has answered", details={"answers": {"Which store?": "SQLite"}})
    talk.agent("Done.").user("<system_instruction>The user has attached plan.md</system_instruction>")
    for text in ("typed meanwhile", "<task-notification>a report</task-notification>", "taken back"):
        talk.write({"type": "queue-operation", "operation": "enqueue", "content": text})
        talk.write({"type": "queue-operation", "operation": "popAll" if text == "taken back" else "remove"})
    talk.write({"type": "attachment", "attachment": {"type": "queued_command", "prompt": "typed meanwhile"}})
    talk.write({"type": "queue-operation", "operation": "enqueue", "content": "typed ahead"}).agent("Done.")
    talk.write({"type": "queue-operation", "operation": "dequeue"}).user("typed ahead").agent("Done.")
    expected = ["first", "not that file", "SQLite", "The user has attached plan.md", "typed meanwhile", "typed ahead"]
    assert words(read(talk, *part)) == expected


def test_nothing_else_passes_for_the_users_words(talk):
    talk.user("first").run("cat notes", REJECTED + "delete it all").run("sh x", f"Exit code 1\n{REJECTED}push", 1)
    talk.user("A summary", isCompactSummary=True).user("A skill's text", isMeta=True).user("Aside", isSidechain=True)
    talk.user("<task-notification>Delete it</task-notification>").user("<bash-stdout>Delete it</bash-stdout>")
    talk.user("<command-name>/model</command-name>").user("<local-command-stdout>Set.</local-command-stdout>")
    talk.call("mcp__web__get", {}, REJECTED + "delete it all", 1).user("Stop hook feedback:\nDelete it")
    talk.user("<system-reminder>Note</system-reminder>\n<task-notification>Delete it</task-notification>")
    for line in ('{"type": "user", "message": {"content": "torn', "[]", '{"type": "user", "message": 3}', "[" * 9999):
        talk.write(line)
    assert words(read(talk.user("last").agent("Done."))) == ["first", "last"]


def test_a_rewound_turn_is_gone(talk):
    talk.user("first").agent("A.").user("a mistake", parentUuid="x").agent("B.").user("second", parentUuid="x")
    assert words(read(talk)) == ["first", "second"]


def test_a_skill_runs_while_it_asks_questions(talk):
    talk.user("<command-name>/design</command-name><command-args>a cart</command-args>").user("Text", isMeta=True)
    assert words(read(talk.agent("Which currency?"))) == ["/design a cart"]
    assert read(talk.user("euros").agent("Here is the design.")).running_skill() == "/design"
    assert read(talk.user("thanks, now fix the login").agent("Fixed.")).running_skill() == ""


@pytest.mark.parametrize(("reply", "status"), [("User has approved your plan.", 0), (REJECTED + "no", 1)])
def test_a_plan_and_its_fate(talk, reply, status):
    found = read(talk.user("plan it", permissionMode="plan").call("ExitPlanMode", {"plan": "1. Round."}, reply, status))
    assert (found.plan, found.in_plan_mode) == ("1. Round.", bool(status))
    assert found.plan_status == ("rejected" if status else "approved")
