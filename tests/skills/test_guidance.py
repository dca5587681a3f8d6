import pytest

from agentpack_git.api.packs import pack
from agentpack_git.api.skills import skill_view

from calls import learn

TASK = "round the invoice total in the billing migration"
OURS = ("skill_cards", "instructions", "lessons")


@pytest.fixture
def project(repo, add_skill, monkeypatch):
    add_skill("migrations", "Write a safe database migration", "LOCK NOTHING")
    add_skill("posters", "Design a poster for the office wall")
    files = {
        "src/billing/invoice.py": "def invoice_total(lines):\n    return round(sum(lines))\n",
        "src/auth/login.py": "def login():\n    pass\n",
        "AGENTS.md": "TOP RULE",
        "src/AGENTS.md": "OUTER RULE",
        "src/billing/AGENTS.md": "INNER RULE",
        "docs/AGENTS.md": "FAR RULE",
    }
    repo.commit("Start", files)
    monkeypatch.chdir(repo.root)
    return repo


def guidance(made):
    return made.text[: made.text.index("def invoice_total")]


def test_matching_cards_and_governing_instructions(project):
    text = guidance(pack(TASK))
    assert "- migrations: Write a safe database migration" in text
    assert text.index("OUTER RULE") < text.index("INNER RULE")
    assert not [word for word in ("posters:", "LOCK NOTHING", "TOP RULE", "FAR RULE") if word in text]


def test_the_active_body_follows_the_task(project):
    pack(TASK)
    skill_view("migrations")
    assert "## Skill: migrations\nLOCK NOTHING" in pack().text
    assert "skill_body" not in [layer.name for layer in pack("rename the login function").record.layers]
    assert "Skill: posters" in pack("/posters for the login page").text


@pytest.mark.parametrize("budget", [500, 1500, 8000])
def test_guidance_keeps_to_its_share(project, add_skill, budget):
    lessons = "".join(
        f"Lesson: Round in src/billing/invoice.py by rule {'x' * n}, {'with care, ' * 9}\n" for n in range(1, 7)
    )
    project.commit(f"Grow\n\n{lessons}", {"src/AGENTS.md": "Keep each function short and plain.\n" * 900})
    learn("HEAD~")
    add_skill("migrations", "Write a safe database migration", "Take one step.\n" * 4000)
    add_skill("invoices", "Round an invoice total. " * 40)
    record = pack(f"/migrations {TASK}", budget=budget).record
    assert record.tokens <= budget
    assert budget < 8000 or {*OURS, "skill_body"} < {layer.name for layer in record.layers}
    assert sum(layer.tokens for layer in record.layers if layer.name in OURS) <= max(0.15 * budget, 160)
    assert "src/billing/invoice.py" in [file.path for file in record.files]


def test_layers_that_fill_the_budget_to_the_brim_displace_no_file(project, add_skill):
    add_skill("migrations", "Write a safe database migration", "Take one step.\n" * 4000)
    project.commit("Grow", {"src/AGENTS.md": "Keep each function short and plain.\n" * 900})
    for budget in range(440, 560, 2):
        assert pack(f"/migrations {TASK}", budget=budget).record.files, budget


def test_a_past_pack_sees_nothing_later(project, add_skill):
    add_skill("migrations", "LATER words on a database migration")
    add_skill("invoices", "LATER ways to round an invoice total")
    project.commit("Later", {"src/billing/AGENTS.md": "LATER RULE"})
    pack(TASK)
    skill_view("migrations")
    text = pack(TASK, at="HEAD~").text
    assert "- migrations: Write a safe" in text and "INNER RULE" in text
    assert "LATER" not in text and "## Skill:" not in text


def test_hidden_and_broken_files_are_passed_over(project):
    project.write({".agentignore": "migrations/\nsrc/billing/AGENTS.md\n", "src/AGENTS.override.md": "OVERRIDE"})
    project.write({".agents/skills/bad/SKILL.md": "---\n: [\n---\n", ".agents/packs/bad/pack.yml": "{"})
    text = pack(TASK).text
    assert "OVERRIDE" in guidance(pack(TASK))
    assert "safe database" not in text and "INNER RULE" not in text
