import json
import os
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentpack_git.api.skills import compile_prompt, skill_check, skill_list, skill_view
from agentpack_git.errors import AgentpackError, SettingsError, TargetError, UsageError
from agentpack_git.git.repo import discover
from agentpack_git.skills import skill
from agentpack_git.skills.skill_files import SkillFiles

KITCHEN = ".agents/packs/kitchen"
PLAIN = "---\nname: tidy\ndescription: Tidy the café\n---\nSweep.\n"
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}, *a{n}]\n" for n in range(20))


def names(repo):
    return [one.name for one in skill_list(cwd=repo.root).skills]


def test_the_example_is_clean(desk):
    assert skill_check().problems == ()


def test_loose_skills_form_the_default_pack(repo, add_skill):
    add_skill("tidy", "First")
    add_skill("tidy", "Second", under=".claude/skills")
    add_skill("notes", "Take notes", under=".claude/skills/writing")
    repo.write({".gitignore": ".claude/\n"})
    found = skill_check(cwd=repo.root)
    assert [(one.skill_pack, one.description) for one in found.skills] == [
        ("default", "First"),
        ("default", "Take notes"),
    ]
    assert found.ok and "shadowed by .agents/skills/tidy" in found.problems[0].message


def test_one_folder_may_link_to_the_other(repo, add_skill):
    add_skill("tidy", "Tidy up")
    (repo.root / ".claude").mkdir()
    (repo.root / ".claude/skills").symlink_to("../.agents/skills")
    assert (names(repo), skill_check(cwd=repo.root).problems) == (["tidy"], ())


@pytest.mark.parametrize(
    "content",
    [
        PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
        PLAIN.replace("\n", "\r").encode(),
        PLAIN.encode("utf-16"),
        PLAIN.encode("cp1252"),
        f"\n\n{PLAIN}".encode(),
        PLAIN.replace("Tidy the", ">-\n  Tidy\n  the").encode(),
        PLAIN.replace("name: tidy", "argument-hint: [room] [day]").encode(),
    ],
)
def test_skills_as_people_save_them(repo, content):
    repo.write({".agents/skills/tidy/SKILL.md": content})
    assert skill_list(cwd=repo.root).skills[0].description == "Tidy the café"
    assert skill_view("tidy", cwd=repo.root).text == "Sweep."


@pytest.mark.parametrize("text", ["Use when: rooms are messy", '"Tidy" means: sweep', "[Beta] sweeps"])
def test_descriptions_that_break_strict_yaml(repo, add_skill, text):
    add_skill("tidy", text)
    found = skill_check(cwd=repo.root)
    assert found.ok and found.skills[0].description == text


def test_reading_a_card_stops_before_the_body(repo):
    repo.write({"SKILL.md": PLAIN})
    copies = []

    class Watched(SkillFiles):
        def open(self, path):
            file = super().open(path)
            copies.append(os.dup(file.fileno()))
            return file

    skill.parse(Watched(discover(repo.root)), "SKILL.md", "tidy")
    with open(copies[0]) as rest:
        assert rest.read() == "Sweep.\n"


def test_an_edit_is_seen_at_once(repo, add_skill):
    for description in ("aaaa", "bbbb"):
        add_skill("tidy", description)
        assert skill_list(cwd=repo.root).skills[0].description == description


@pytest.mark.parametrize(
    ("content", "why"),
    [
        ("Just text.\n", "must open the file"),
        ("---\nname: bad\n", "must end"),
        ("---\nname: bad\n---\n", "no `description`"),
        ("---\ndescription: [open\n---\n", "not valid YAML"),
        ("---\ndescription: !!python/object/apply:os.getcwd []\n---\n", "not valid YAML"),
        (f"---\n{BOMB}---\n", "aliases expanded"),
        ("---\n" + "# padding\n" * 4000 + "---\n", "larger than the limit"),
        ("\0\1\2", "must open the file"),
    ],
    ids=range(8),
)
def test_one_broken_skill_never_stops_the_rest(repo, add_skill, content, why):
    add_skill("tidy", "Tidy up")
    repo.write({".agents/skills/bad/SKILL.md": content})
    prompt = compile_prompt("tidy", cwd=repo.root)
    assert prompt.skills == ("tidy",)
    assert prompt.warnings[0].startswith(".agents/skills/bad/SKILL.md:") and why in prompt.warnings[0]
    with pytest.raises(TargetError, match=why):
        skill_view("bad", cwd=repo.root)


def test_check_names_file_line_and_nearest_key(desk):
    desk.write(
        {f"{KITCHEN}/pack.yml": "name: kitchen\ncontext:\n  max_token: 9\n  skill_loading: soon\nskills: [recip]\n"}
    )
    lines = desk.run("skill", "check", status=1).stdout.splitlines()
    assert lines[:3] == [
        f"{KITCHEN}/pack.yml:3: error: unknown key 'max_token'; did you mean 'max_tokens'?",
        f"{KITCHEN}/pack.yml:4: error: context.skill_loading must be lazy or eager, not 'soon'",
        f"{KITCHEN}/pack.yml:5: error: no skills/recip/SKILL.md; did you mean 'recipe'?",
    ]


def test_check_follows_files_queries_and_menus(desk):
    menu = '[{"id": "main",\n"rows": [[{"text": "Go",\n"callback": "skill:bakng"}]]}]'
    manifest = "soul: ../release/soul.md\nqueries:\n  q: SELECT * FROM absent\ntools: [weigh]\n"
    desk.write({f"{KITCHEN}/pack.yml": manifest, f"{KITCHEN}/menu.json": menu, f"{KITCHEN}/schema.sql": ""})
    assert [str(problem).removeprefix(f"{KITCHEN}/") for problem in skill_check().problems] == [
        "menu.json:3: the callback 'skill:bakng' leads nowhere; did you mean 'baking'?",
        "pack.yml:1: '../release/soul.md' is missing, hidden, or outside the pack's folder",
        "pack.yml:3: no skill uses the query 'q'; give it `skills: [NAME]`",
        "pack.yml:3: the query 'q' failed: no such table: absent",
        "pack.yml:4: no skill uses the tool 'weigh'; give it `skills: [NAME]`",
    ]


@pytest.mark.parametrize(
    "manifest",
    [BOMB, "a: " + "[" * 500, "# padding\n" * 30_000, "- a list", f"a: &a {'x' * 9000}\nb: [{'*a, ' * 900}]"],
    ids=["aliases", "depth", "size", "shape", "text"],
)
def test_a_manifest_that_cannot_load_leaves_the_other_packs(desk, manifest):
    desk.write({f"{KITCHEN}/pack.yml": manifest})
    assert compile_prompt("hello").skill_pack == "release"
    with pytest.raises(SettingsError, match=f"{KITCHEN}/pack.yml:"):
        compile_prompt("hello", skill_pack="kitchen")


def test_aouos_own_keys_load(desk):
    manifest = """
        name: kitchen
        requires_core: ">=0.1.0"
        skills: [recipe, baking]
        memory: {soul: ./memory/soul.md}
        cron_defaults: [{id: noon, schedule: "0 12 * * *", skill: recipe}]
        persist_contract: {skill_type_prefix: kitchen.}
        custom_tools: [{name: weigh, path: tools/weigh.ts}]
        permissions: {files: [], cron: true, web_search: true, tools: [persist]}
        runtime: {js: {tools: true}, external_tools: []}
    """
    desk.write({f"{KITCHEN}/pack.yml": manifest, f"{KITCHEN}/memory/soul.md": "A baker."})
    assert skill_check().ok
    assert compile_prompt("dinner recipe").text.count("A baker.") == 1


def test_a_name_in_two_packs_must_be_qualified(desk, add_skill):
    add_skill("ship", "Post a parcel", "PARCEL", under=f"{KITCHEN}/skills")
    with pytest.raises(UsageError, match="several skill packs"):
        skill_view("ship")
    assert skill_view("kitchen:ship", session="s").text == skill_view("ship", session="s").text == "PARCEL"


def test_a_manual_skill_has_no_card(repo, add_skill):
    add_skill("deploy", "Deploy it", "GO", front="disable-model-invocation: true\n")
    assert "Deploy it" not in compile_prompt("deploy it", cwd=repo.root).text
    assert "GO" in compile_prompt("/deploy", cwd=repo.root).text


def test_attachments_load_on_request_and_stay_in_the_folder(desk, home):
    folder = desk.root / ".agents/packs/release/skills/changelog"
    (home / "outside.md").write_text("outside")
    (folder / "out.md").symlink_to(home / "outside.md")
    (folder / "up").symlink_to("..")
    (folder / ".env").write_text("A=b")
    (folder / "logo.png").write_bytes(b"\x89PNG\0\0\1\2")
    (folder / "draft.md").write_text("hidden")
    os.mkfifo(folder / "pipe")
    desk.write({".agents/.agentignore": "draft.md\n"})
    assert "present tense" in desk.run("skill", "view", "changelog", "references/style.md", "--session", "s").stdout
    assert not any(one.active for one in skill_list("s").skills)
    refused = ["../ship/SKILL.md", "out.md", "up/ship/SKILL.md", str(home / "outside.md"), ".env", "draft.md"]
    for file in (*refused, "logo.png", "pipe", "references", "a\0b"):
        with pytest.raises(TargetError):
            skill_view("changelog", file)


def test_hidden_skills_and_those_outside_the_repository_do_not_exist(repo, add_skill, home):
    add_skill("tidy", "Tidy up")
    add_skill("private", "Private")
    repo.write({".agentignore": "private/\n"})
    (home / "far").mkdir()
    (home / "far/SKILL.md").write_text(PLAIN.replace("tidy", "far"))
    (repo.root / ".agents/skills/far").symlink_to(home / "far")
    assert names(repo) == ["tidy"]
    assert [problem.file for problem in skill_check(cwd=repo.root).problems] == [".agents/skills/far"]


def test_the_only_pack_may_be_broken(repo):
    repo.write({f"{KITCHEN}/pack.yml": "name: kitchen\n\tsoul: x"})
    prompt = compile_prompt("find a recipe", cwd=repo.root)
    assert prompt.skill_pack is None and f"{KITCHEN}/pack.yml:2:" in prompt.warnings[-1]


def test_no_shape_of_manifest_or_menu_is_more_than_a_problem(desk):
    keys = """name context max_tokens skills soul modes default default_mode tools permissions memory files digest
        database queries sql params limit fast_paths menu i18n schema file runtime external_tools parameters id rows
        text callback"""
    words = st.sampled_from(
        ["", ".", "..", "/", "recipe", "skills", "menu.json", "MEMORY.md", "SELECT :x", "nav:", "\0"]
    )
    values = st.recursive(
        st.none() | st.booleans() | st.integers(-1, 500) | words,
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(keys.split()), inner, max_size=4),
    )

    @settings(max_examples=15)
    @given(st.dictionaries(st.sampled_from(keys.split()), values, max_size=8), values)
    def survives(manifest, menu):
        desk.write({f"{KITCHEN}/pack.yml": json.dumps(manifest), f"{KITCHEN}/menu.json": json.dumps(menu)})
        assert "triage" in [one.name for one in skill_check().skills]
        for options in ({"message": "/recipe soup"}, {"callback": "menu"}, {"callback": "skill:recipe"}):
            with suppress(AgentpackError):
                compile_prompt(**options)

    survives()
