"""The facts that come with an edit."""

from agent_hooks.sending import EDITS, TWO, edit, send


def test_an_edit_brings_the_facts_about_its_own_lines_once(noted):
    noted.run("remember", "Checks are slow.", "--about", "shop/login.py::login")
    for agent in EDITS:
        told = edit(noted, agent, session=agent)
        assert "outlive a logout" in told and "Checks are slow" not in told
        assert edit(noted, agent, session=agent) == ""
    noted.write({"shop/login.py": TWO.replace("check()", "check(1)")})
    arguments = {"file_path": "shop/login.py", "new_string": "check(1)"}
    assert "Checks are slow" in send(noted, "PostToolUse", session="claude", tool_name="Edit", tool_input=arguments)


def test_a_subagent_and_a_compacted_conversation_are_each_told_afresh(noted):
    for who in ({"agent_id": "one"}, {}, {"agent_id": "two"}):
        assert "outlive a logout" in edit(noted, **who)
        assert edit(noted, **who) == ""
    send(noted, "SessionStart", source="compact")
    assert "outlive a logout" in edit(noted) and edit(noted, agent_id="one") == ""
    send(noted, "PreCompress", "gemini", trigger="manual")
    assert "outlive a logout" in edit(noted, "gemini")


def test_facts_follow_a_renamed_file_and_are_not_told_after_a_pack_had_them(noted):
    assert "outlive a logout" in send(noted, "UserPromptSubmit", prompt="logout must call user.leave() twice")
    assert edit(noted) == ""
    assert send(noted, "PostToolUse", session="other", tool_name="Write", tool_input={"file_path": "new.py"}) == ""
    noted.git("mv", "shop/login.py", "shop/door.py")
    noted.commit("Rename")
    written = {"tool_name": "Write", "tool_input": {"file_path": "shop/door.py"}}
    assert "outlive a logout" in send(noted, "PostToolUse", session="other", **written)
