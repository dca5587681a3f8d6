import json
import re
import shlex
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from benchmarks import skill_costs
from hypothesis import given, settings
from hypothesis import strategies as st

from agentpack_git import tokens
from agentpack_git.api.skills import compile_prompt, quota_usage, skill_clear, skill_list, skill_view
from agentpack_git.errors import BudgetTooSmallError, TargetError, UsageError
from agentpack_git.skills import queries

from calls import learn

RELEASE, KITCHEN = ".agents/packs/release", ".agents/packs/kitchen"
TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


def layers(prompt):
    return [layer.name for layer in prompt.layers]


def extend(repo, folder, text):
    repo.write({f"{folder}/pack.yml": repo.read(f"{folder}/pack.yml") + text})


def chat(turns, words=30):
    return [{"role": ("user", "assistant")[n % 2], "content": f"turn {n} " + "word " * words} for n in range(turns)]


def test_the_manuals_commands_run(desk):
    manual = (Path(__file__).parents[2] / "docs/skill-packs.md").read_text(encoding="utf-8")
    commands = re.findall(r"(?m)^\$ git agentpack (.*)\n((?:[^$`].*\n)*)", manual)
    assert len(commands) >= 5
    shutil.rmtree(desk.root / KITCHEN)
    for command, shown in commands:
        printed = desk.run(*shlex.split(command, comments=True)).stdout
        assert re.search(".*".join(map(re.escape, shown.split("…\n"))), printed, re.DOTALL), command


def test_the_command_prints_each_format(desk):
    whole = desk.json("compile", "/triage", "export hangs", "--allow", "network", cwd=".agents")
    assert (whole["skill_pack"], whole["fast_path"], whole["tools"][0]["name"]) == ("release", None, "update_ticket")
    assert whole["tokens"] == tokens.counter().count(whole["text"])
    messages = json.loads(desk.run("compile", "-", "--format", "messages", stdin="/triage export hangs").stdout)
    assert messages == whole["messages"]
    assert [message["role"] for message in messages] == ["system", "user"]


@pytest.mark.parametrize("message", ["hello there", "", "a recipe for a changelog"])
def test_without_a_clear_winner_there_are_only_pack_cards(desk, message):
    prompt = compile_prompt(message, history="absent.json")
    assert prompt.skill_pack is None
    assert layers(prompt) == ["pack_cards", "message"][: 1 + bool(message)]
    assert "kitchen: Cooking and groceries" in prompt.text


def test_a_message_is_routed_by_pack_cards_or_else_skill_cards(desk, opened):
    with opened() as files:
        assert compile_prompt("cooking and groceries").skill_pack == "kitchen"
    assert not [file for file in files if "release/" in file and not file.endswith("pack.yml")]
    assert compile_prompt("my bread formula is for one loaf").skill_pack == "kitchen"
    assert compile_prompt("is this report a duplicate?").skill_pack == "release"


def test_a_follow_up_stays_with_its_pack(desk):
    compile_prompt("find a dinner recipe", session="s")
    assert compile_prompt("yes, go on", session="s").skill_pack == "kitchen"
    assert compile_prompt("write the release notes", session="s").skill_pack == "release"


def test_only_viewing_promotes_a_card_and_it_lasts_for_the_session(desk):
    assert "RECIPE BODY" not in compile_prompt("find a dinner recipe", session="s").text
    assert skill_view("recipe", session="s").text == "RECIPE BODY"
    assert "RECIPE BODY" in compile_prompt("and then?", session="s").text
    assert "RECIPE BODY" not in compile_prompt("find a dinner recipe", session="other").text
    compile_prompt("/baking two loaves", session="s")
    assert re.findall(r"\w+ BODY", compile_prompt("and then?", session="s").text) == ["BAKING BODY"]
    assert skill_clear("s") == "baking"
    assert compile_prompt("and then?", session="s").skill_pack is None


def test_the_session_is_the_tasks_by_default(desk):
    desk.run("task", "set", "plan the week")
    skill_view("recipe")
    assert compile_prompt("go").active_skill == "recipe"


def test_a_slash_that_names_no_skill_is_text(desk):
    prompt = compile_prompt("/recipi please", skill_pack="kitchen")
    assert prompt.active_skill is None
    assert "did you mean 'recipe'" in prompt.warnings[0]


def test_a_session_outlives_its_skill(desk):
    skill_view("recipe", session="s")
    shutil.rmtree(desk.root / KITCHEN / "skills/recipe")
    prompt = compile_prompt("go on", session="s")
    assert (prompt.skill_pack, prompt.active_skill, len(prompt.warnings)) == ("kitchen", None, 1)


def test_what_is_not_selected_is_never_opened(desk, opened):
    with closing(sqlite3.connect(desk.root / RELEASE / "release.db")) as database:
        database.executescript(desk.read(f"{RELEASE}/schema.sql"))
    skill_list()  # Reads every card, once.

    def touched(*arguments, **options):
        with opened() as files:
            compile_prompt(*arguments, **options)
        return {file.partition(".agents/packs/")[2].partition("?")[0] for file in files} - {""}

    assert touched("hello") == set()
    assert touched("/recipe pasta") == {"kitchen/skills/recipe/SKILL.md", "kitchen/MEMORY.md"}
    assert touched("write the changelog") == {"release/soul.md", "release/memory/team.md"}
    assert touched(callback="nav:main") == {"release/menu.json", "release/i18n/en.json"}
    assert "release/release.db" in touched("/triage export")
    assert not {"release/release.db", "release/memory/team.md"} & touched(callback="skill:ship")


def test_eager_loads_every_body_that_fits(desk, add_skill):
    extend(desk, KITCHEN, "context: {skill_loading: eager, max_tokens: 300}\n")
    assert re.findall(r"\w+ BODY", compile_prompt("dinner").text) == ["BAKING BODY", "RECIPE BODY"]
    add_skill("baking", "Scale a bread formula", "knead " * 400, under=f"{KITCHEN}/skills")
    text = compile_prompt("dinner").text
    assert ("RECIPE BODY" in text, "knead" in text, "baking: Scale" in text) == (True, False, True)


def test_modes(desk):
    assert compile_prompt("x", skill_pack="release").mode == "normal"
    frozen = compile_prompt("x", skill_pack="release", mode="freeze")
    assert ("is frozen" in frozen.text, "Propose" in frozen.text, frozen.skills) == (True, False, ("triage", "ship"))
    with pytest.raises(UsageError, match="did you mean 'freeze'"):
        compile_prompt("/ship", mode="freze", session="s")
    assert skill_clear("s") is None


@pytest.mark.parametrize(
    ("message", "allow", "expected"),
    [
        ("/triage", None, ["update_ticket"]),
        ("/triage", ["files"], []),
        ("/triage", [], []),
        ("/changelog", ["files", "network"], ["edit_changelog"]),
        ("/ship", None, []),
        ("triage a bug", None, []),
    ],
)
def test_tools_are_those_needed_and_allowed(desk, message, allow, expected):
    assert [tool["name"] for tool in compile_prompt(message, allow=allow).tools] == expected


def test_neither_allow_nor_a_typo_widens_the_permissions(desk):
    tools = "  oven: {permissions: [shell], skills: [recipe]}\n  grill: {permisions: [shell], skills: [recipe]}\n"
    extend(desk, KITCHEN, f"permissions: {{shell: false}}\ntools:\n{tools}  timer: {{skills: [recipe]}}\n")
    assert [tool["name"] for tool in compile_prompt("/recipe", allow=["shell"]).tools] == ["timer"]


def test_the_message_is_a_value_in_queries(desk):
    text = compile_prompt("/triage login'); DROP TABLE tickets; --").text
    assert '[102,"Sessions expire an hour early","next"]' in text
    assert "CSV export" in compile_prompt("/changelog", params={"version": "2.3.0"}).text


@pytest.mark.parametrize(
    ("sql", "why"),
    [
        ("DELETE FROM t", "read-only"),
        ("WITH x AS (SELECT 1) INSERT INTO t SELECT * FROM x RETURNING 1", "read-only"),
        ("PRAGMA query_only = OFF", "read-only"),
        ("ATTACH 'other.db' AS other", "read-only"),
        ("VACUUM INTO 'other.db'", "failed"),
        ("SELECT 1; SELECT 2", "one statement"),
        ("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n", "time limit"),
    ],
)
def test_queries_only_read_within_limits(desk, monkeypatch, sql, why):
    monkeypatch.setattr(queries, "SECONDS", 0.2)
    path = desk.root / KITCHEN / "kitchen.db"
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("CREATE TABLE t (n)")
        database.executemany("INSERT INTO t VALUES (?)", [(n,) for n in range(50)])
    declared = {
        "bad": {"sql": sql, "skills": "recipe"},
        "good": {"sql": "SELECT n FROM t", "limit": 2, "skills": "recipe"},
    }
    extend(desk, KITCHEN, f"queries: {json.dumps(declared)}\n")
    before = path.read_bytes()
    prompt = compile_prompt("/recipe")
    assert why in prompt.warnings[0]
    assert '["n"]\n[0]\n[1]\n… more rows' in prompt.text
    assert path.read_bytes() == before
    assert [found.name for found in desk.root.rglob("*.db*")] == ["kitchen.db"]


def test_memory_is_a_digest_and_what_matches(desk):
    text = compile_prompt("can we upload the Windows installer?", skill_pack="release").text
    assert "> Releases go out on Tuesdays" in text
    assert "> Past releases: The Windows installer must be signed" in text
    assert "Tomasz" not in text


def test_lessons_join_the_memory_as_quotes(desk):
    base = desk.commit("Start")
    desk.commit("Stream rows\n\nLesson: The export must flush before it closes.", {"export.py": "flush()\n"})
    learn(base)
    assert re.search(r"(?m)^> Fact \w+: .*must flush", compile_prompt("/triage export does not flush").text)
    assert "must flush" not in compile_prompt("/triage accents in search").text


def test_secrets_are_masked_in_every_layer(desk, add_skill):
    queries = "queries: {q: {sql: SELECT * FROM t, skills: recipe}}\n"
    seed = f"CREATE TABLE t (note, password); INSERT INTO t VALUES ('{TOKEN}', 'xK9vTq2mLp7w');"
    desk.write({f"{KITCHEN}/pack.yml": f"soul: Use {TOKEN}\n{queries}", f"{KITCHEN}/schema.sql": seed})
    desk.write({f"{KITCHEN}/MEMORY.md": f"The key is {TOKEN}"})
    add_skill("recipe", f"With {TOKEN}", f"Use {TOKEN}", under=f"{KITCHEN}/skills")
    prompt = compile_prompt(f"/recipe {TOKEN}", history=[{"role": "user", "content": f"Take {TOKEN}"}] * 12)
    assert {"rows", "memory", "history"} < set(layers(prompt))
    assert TOKEN not in repr(prompt)
    assert "xK9vTq2mLp7w" not in repr(prompt)


def test_stable_layers_come_first(desk):
    skill_view("triage", session="s")
    one, other = (compile_prompt(text, session="s", history=chat(3)) for text in ("login fails", "export hangs"))
    assert layers(one) == ["soul", "mode", "skill_cards", "skill_body", "tools", "rows", "memory", "history", "message"]
    assert one.text.partition("## Rows")[0] == other.text.partition("## Rows")[0]


def test_cards_are_ranked_when_they_do_not_all_fit(repo, add_skill):
    for number in range(60):
        add_skill(f"chore-{number}", f"Routine upkeep number {number} of the build farm and its many machines")
    add_skill("zebra", "Repair a corrupt spreadsheet")
    skill_view("chore-1", session="s", cwd=repo.root)
    prompt = compile_prompt("my Excel file is corrupted", session="s", max_tokens=300, cwd=repo.root)
    assert re.findall(r"(?m)^- ([\w-]+):", prompt.text)[0] == "zebra"
    assert layers(prompt) == ["skill_body", "skill_cards", "message"]


def test_history_gives_way_before_the_active_body(desk):
    history = chat(30, words=200)
    prompt = compile_prompt("/triage export", history=history, max_tokens=1200)
    kept = prompt.messages[1:-1]
    assert 0 < len(kept) < 8
    assert list(kept) == history[-len(kept) :]
    assert "Goal: turn 0" in prompt.messages[0]["content"]
    assert skill_view("triage").text in prompt.text


def test_a_history_that_finds_no_room_is_not_dropped_silently(desk):
    size = compile_prompt("/recipe").tokens
    prompt = compile_prompt("/recipe", history=chat(30), max_tokens=size + 5)
    assert "History" not in prompt.text and "all of the history" in "".join(prompt.warnings)


def test_no_prompt_is_over_its_budget(desk, add_skill):
    count = tokens.counter().count

    @settings(max_examples=25)
    @given(st.integers(1, 1500), st.sampled_from([1, 60, 900]), st.sampled_from([0, 9, 3000]), st.integers(0, 20))
    def within(budget, lines, words, turns):
        add_skill(
            "triage", "Rate a bug", "Then look again.\n" * lines, under=f"{RELEASE}/skills", front="queries: fixes\n"
        )
        message = "/triage " + "export " * words
        try:
            prompt = compile_prompt(message, history=chat(turns), max_tokens=budget)
        except BudgetTooSmallError as error:
            assert budget < error.least < 100
            budget = error.least
            prompt = compile_prompt(message, history=chat(turns), max_tokens=budget)
        assert count(prompt.text) == prompt.tokens <= budget
        assert sum(count(one["content"]) for one in prompt.messages) <= budget
        assert prompt.messages[-1]["role"] == "user"

    within()


@pytest.mark.parametrize(
    ("callback", "locale", "start"),
    [
        ("nav:main", None, "Release desk\nWrite the changelog [skill:changelog]"),
        ("menu", "pt_BR.UTF-8", "Central de versões"),
        ("menu.ship", "pt-PT", "Publicar"),
        ("i18n:help", "pt", "Describe a bug"),
        ("menu.ship", "../../x", "Ship it"),
    ],
)
def test_fast_paths_cost_nothing_and_are_never_refused(desk, callback, locale, start):
    desk.git("config", "agentpack.quota.dailyTokens", "1")
    used = compile_prompt("hello").tokens
    prompt = compile_prompt(callback=callback, locale=locale, history="absent.json")
    assert prompt.text.startswith(start)
    assert prompt.fast_path and (prompt.tokens, prompt.messages) == (0, ())
    assert quota_usage().daily.used == used


def test_translations_in_aouos_layout_and_in_one_file(desk):
    extend(desk, KITCHEN, "fast_paths: {i18n: ./lang/zh-CN.json}\n")
    desk.write({f"{KITCHEN}/lang/zh-CN.json": '{"hi": "你好"}', f"{KITCHEN}/lang/de.json": '{"hi": "Hallo"}'})
    assert [compile_prompt(callback="hi", locale=tag).text for tag in (None, "de-AT", "fr")] == [
        "你好",
        "Hallo",
        "你好",
    ]
    desk.write(
        {f"{KITCHEN}/pack.yml": "fast_paths: {i18n: all.yml}", f"{KITCHEN}/all.yml": "de: {hi: Hallo}\nen: {hi: Hi}"}
    )
    assert [compile_prompt(callback="hi", locale=tag).text for tag in ("de", "fr")] == ["Hallo", "Hi"]


def test_unknown_and_ambiguous_callbacks(desk):
    with pytest.raises(TargetError, match="did you mean 'nav:main'"):
        compile_prompt(callback="nav:mian")
    desk.write({f"{KITCHEN}/menu.json": '[{"id": "main", "rows": [[{"text": "Soup, please", "callback": "soup"}]]}]'})
    with pytest.raises(UsageError, match="several skill packs"):
        compile_prompt(callback="nav:main")
    assert compile_prompt(callback="nav:main", skill_pack="kitchen").menu.rows[0][0].callback == "soup"
    assert compile_prompt(callback="soup").messages[-1]["content"] == "Soup, please"


def test_a_button_compiles_the_soul_and_its_skill(desk):
    prompt = compile_prompt(callback="skill:changelog", session="s", history="absent.json")
    assert layers(prompt) == ["soul", "skill_body", "message"]
    assert quota_usage("s").session.used == prompt.tokens
    assert compile_prompt("go on", session="s").active_skill == "changelog"


def test_scoping_saves_what_the_manual_says(tmp_path, vocabulary):
    skill_costs.install(tmp_path)
    flat, scoped, buttons = skill_costs.costs(tmp_path)
    assert 850 < flat < 950
    assert max(scoped) <= 0.28 * flat
    assert max(buttons) <= 0.14 * flat
