"""Each kind of file: what is added means what it should, and taking it out gives the same text."""

import json
import tomllib

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from agentpack_git.agents.inserts import UneditableError, jsonc
from agentpack_git.agents.inserts.aider_read import ReadEntry
from agentpack_git.agents.inserts.hooks import HookEntries, command
from agentpack_git.agents.inserts.instructions import BEGIN, END, Instructions
from agentpack_git.agents.inserts.servers import ENTRY, JsonServer, TomlServer

SERVER = JsonServer("f", ("mcpServers",), ENTRY)
HOOK = HookEntries("f", {"Event": {"hooks": [{"command": command("hook x")}]}})
TOML, NOTE, READ = TomlServer("f"), Instructions("f"), ReadEntry("f", "CONVENTIONS.md")
ENDS = pytest.mark.parametrize("end", ["\n", "\r\n"])

words = st.text('ab/*"\\,}é', max_size=4)
values = st.recursive(
    st.none() | st.integers() | words, lambda v: st.lists(v) | st.dictionaries(words, v), max_leaves=5
)


def round_trip(insert, text, original=""):
    added = insert.add(text)
    assert insert.is_in(added) and not insert.is_in(text)
    assert insert.add(added) == added
    assert insert.remove(added, original) == text
    if "\r\n" in text:
        assert added.count("\n") == added.count("\r\n")
    return added


@given(
    st.dictionaries(words, values, min_size=1),
    st.dictionaries(words, values),
    st.sampled_from([None, 0, 2, 4, "\t"]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_any_json_gains_one_entry_and_loses_it(settings, servers, indent, end):
    settings |= {"mcpServers": servers} if servers else {}
    text = json.dumps(settings, indent=indent, ensure_ascii=False).replace("\n", end)
    assert json.loads(round_trip(SERVER, text)) == settings | {"mcpServers": servers | {"agentpack": ENTRY}}
    round_trip(HOOK, text)


@ENDS
@pytest.mark.parametrize(
    "text",
    [
        "",
        '// top\n{\n\t"a": 1 // about a\n}\n',
        '{\n  "mcpServers": {\n    "x": {"url": "http://x/*"}, // x\n    // "y": {}\n  },\n}',
        '{\n  "mcpServers": {\n    // none yet\n  }\n}\n',
        '{ "mcpServers": { "x": {} /* } */ } }\n',
        '{\n  "a": 1  \n\n}\n',
        '{"a": 1,\n "b": 2}\n',
        '{\n  "a": 1\n  , "b": 2\n}\n',
        '{"mcpServers": {"old": {}}, "mcpServers": {"x": {}}}',
    ],
)
def test_json_keeps_its_comments_and_commas(text, end):
    added = round_trip(SERVER, text.replace("\n", end))
    assert jsonc.get(added, ("mcpServers", "agentpack")) == ENTRY


def test_json_is_added_in_the_style_of_its_file():
    assert SERVER.add('{\n\t"mcpServers": {} // mine\n}\n') == (
        '{\n\t"mcpServers": {\n\t\t"agentpack": {\n\t\t\t"command": "git",\n'
        '\t\t\t"args": ["agentpack", "mcp"]\n\t\t}\n\t} // mine\n}\n'
    )


def test_json_that_a_formatter_put_on_one_line_is_unfolded():
    added = SERVER.add('{ "a": { "b": 1 }, "mcpServers": { "x": {} } }\n')
    assert added == (
        '{\n  "a": { "b": 1 },\n  "mcpServers": {\n    "x": {},\n    "agentpack": {\n      "command": "git",\n'
        '      "args": ["agentpack", "mcp"]\n    }\n  }\n}\n'
    )


def test_json_with_trailing_commas_gets_them_at_every_level():
    added = round_trip(SERVER, '{\n  "a": 1,\n}\n')
    assert added.endswith('"mcp"],\n    },\n  },\n}\n')


def test_the_first_releases_aider_entry_is_still_removed():
    assert READ.remove("read:  # git agentpack\n  - CONVENTIONS.md  # git agentpack\n", "") == ""


def test_an_empty_section_that_was_there_stays():
    round_trip(SERVER, '{"mcpServers": {}}', original='{"mcpServers": {}}')


def test_removal_never_pulls_an_entry_into_a_comment():
    text = f'{{"mcpServers": {{ // ours\n  "agentpack": {json.dumps(ENTRY)}, "x": {{}}\n}}}}'
    assert jsonc.get(SERVER.remove(text, "")) == {"mcpServers": {"x": {}}}


def test_another_programs_server_keeps_its_name():
    theirs = {"agentpack": {"command": "agentpack", "args": ["mcp"]}}
    added = round_trip(SERVER, json.dumps({"mcpServers": theirs}))
    assert json.loads(added)["mcpServers"] == theirs | {"git-agentpack": ENTRY}


def test_an_entry_that_the_user_wrote_is_neither_doubled_nor_removed():
    text = json.dumps({"mcpServers": {"agentpack": {"command": "/opt/bin/git-agentpack", "args": ["mcp"]}}})
    assert SERVER.add(text) == SERVER.remove(text, "") == text


def test_a_hook_that_joined_our_group_stays():
    settings = json.loads(HOOK.add(""))
    settings["hooks"]["Event"][0]["hooks"].append({"command": "mine"})
    assert json.loads(HOOK.remove(json.dumps(settings), "")) == {"hooks": {"Event": [{"hooks": [{"command": "mine"}]}]}}


@ENDS
@pytest.mark.parametrize("text", ["", "model = 'x' # c", "[mcp_servers.x]\ncommand = 'x'\n\n\n", "t = nan\n# end\n"])
def test_toml_gains_one_table(text, end):
    assert tomllib.loads(round_trip(TOML, text.replace("\n", end)))["mcp_servers"]["agentpack"].items() > ENTRY.items()


def test_toml_loses_our_table_with_what_was_added_to_it():
    edits = 'timeout = 5\n\n[mcp_servers.agentpack.env]\nA = "1"\n\n# Mine.\n[mcp_servers.x]\ncommand = "x"\n'
    assert TOML.remove(TOML.add("a = 1\n") + edits, "") == 'a = 1\n\n# Mine.\n[mcp_servers.x]\ncommand = "x"\n'


@ENDS
@pytest.mark.parametrize(
    ("text", "others"),
    [
        ("", []),
        ("# é\nmodel: x", []),
        ("read:\nmodel: x\n", []),
        ("read: []\n", []),
        ("read: a.md  # why\nmodel: x\n", ["a.md"]),
        ('read: "a b.md"', ["a b.md"]),
        ("read:\n  a.md\n", ["a.md"]),
        ("read: [a.md, b.md] # why\n", ["a.md", "b.md"]),
        ("read: [\n  a.md,\n]\n", ["a.md"]),
        ("---\nread: # why\n    # first\n    - a.md\n", ["a.md"]),
        ("read:\n- a.md\nmodel: x\n", ["a.md"]),
    ],
)
def test_aider_reads_one_file_more(text, others, end):
    assert yaml.safe_load(round_trip(READ, text.replace("\n", end)))["read"] == ["CONVENTIONS.md", *others]


def test_aider_keeps_what_was_added_to_our_list():
    assert READ.remove(READ.add("") + "  - mine.md\n", "") == "read:\n  - mine.md\n"


@given(st.lists(st.sampled_from(["", "# Title", "text  ", "é"])), st.sampled_from(["\n", "\r\n", "\r"]), st.booleans())
def test_any_markdown_gets_the_block_and_loses_it(lines, end, at_top):
    round_trip(Instructions("f", read_bytes=1 if at_top else None), end.join(lines))


def test_an_older_block_is_replaced_where_it_stands():
    assert NOTE.add(f"a\n{BEGIN}\nold\n{END}\nb\n") == f"a\n{NOTE.add('')}b\n"


@pytest.mark.parametrize(
    ("insert", "text", "reason"),
    [
        (SERVER, '{\n"a": 1\n"b": 2}', "line 3"),
        (SERVER, '{"a": ', "line 1"),
        (SERVER, "{} {}", "line 1"),
        (SERVER, "[]", "object"),
        (SERVER, "[" * 5000, "deeply"),
        (SERVER, '{"mcpServers": []}', "mcpServers"),
        (HOOK, '{"hooks": {"Event": {}}}', "hooks.Event"),
        (TOML, "a = ", "TOML"),
        (TOML, "mcp_servers = { x = { command = 'x' } }", "one table"),
        (READ, "read: [", "YAML"),
        (READ, "{model: x}", "read"),
        (READ, "a: &a [x]\nread: *a\n", "read"),
        (NOTE, f"{BEGIN}\nmine\n", "pair"),
    ],
)
def test_what_is_not_understood_is_refused(insert, text, reason):
    with pytest.raises(UneditableError, match=reason):
        insert.add(text)
