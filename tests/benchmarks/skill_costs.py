"""What a turn costs with 30 small skills in eight skill packs, and how a warm `compile` grows to 300.

    python tests/benchmarks/skill_costs.py

The flat bag is aouo's: every skill's card, every tool and all memory, in the same rendering as a compiled prompt.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from agentpack_git import config, tokens
from agentpack_git.api.skills import compile_prompt
from agentpack_git.chat.layers import Forms
from agentpack_git.git.repo import discover
from agentpack_git.skills import pack_memory
from agentpack_git.skills.library import InstalledSkills
from agentpack_git.skills.skill_files import SkillFiles

PACKS = {
    "english": {
        "dictation": "Read a passage aloud and mark the learner's transcript word by word",
        "shadowing": "Practise pronunciation by repeating short clips straight after a native speaker",
        "essay": "Grade an essay against the exam bands and suggest three improvements",
        "flashcards": "Review the vocabulary that is due today with spaced repetition",
    },
    "fitness": {
        "workout": "Plan today's strength session from the equipment and time at hand",
        "running": "Build a weekly running schedule towards a race distance and date",
        "stretching": "Suggest a short mobility routine for whichever muscles are sore",
        "weigh-in": "Log body weight and show the trend over the last month",
    },
    "kitchen": {
        "recipe": "Find a dinner recipe that uses what is already in the fridge",
        "groceries": "Turn the week's meals into a shopping list sorted by aisle",
        "baking": "Scale a bread or cake formula and adjust the oven times",
        "leftovers": "Track what is in the freezer and warn before it expires",
    },
    "money": {
        "expense": "Record a purchase with its amount, category and payment method",
        "budget": "Compare this month's spending with the limit for each category",
        "invoice": "Draft an invoice for a client from the hours that were logged",
        "taxes": "Collect deductible receipts and estimate the next quarterly tax payment",
    },
    "travel": {
        "itinerary": "Lay out a trip day by day with sights and travel times",
        "packing": "Make a luggage checklist for the destination's weather and activities",
        "flights": "Compare flight options by fare, stops and hour of arrival",
        "visa": "List the entry documents that a passport holder needs for a country",
    },
    "journal": {
        "evening": "Guide a five-minute reflection on the day with three questions",
        "gratitude": "Note three good things and recall earlier ones on hard days",
        "retrospective": "Sum up the week's entries into themes, moods and highlights",
        "dreams": "Write down a dream and point out symbols that keep returning",
    },
    "garden": {
        "sowing": "Say which seeds to start this month for the local climate",
        "watering": "Set a watering rota from each plant's needs and the forecast",
        "pests": "Identify an insect or leaf disease and suggest a gentle remedy",
    },
    "music": {
        "scales": "Drill scales and arpeggios at a tempo that rises week by week",
        "chords": "Work out a song's chords and transpose them to an easier key",
        "setlist": "Order songs for a gig by key, energy and running time",
    },
}
BODY = """\
{description}.
1. Ask for whatever is missing, one question at a time.
2. Work from the saved records, and say so when there are none.
3. Answer in five lines at most, the main point first.
4. Read the result back, and correct it if the user objects.
5. Save it, then offer one next step for tomorrow."""


def install(root: Path, copies: int = 1) -> None:
    """A repository with `copies` of each skill pack."""
    subprocess.run(["git", "init", "-q", root], check=True)
    for copy in range(copies):
        for topic, skills in PACKS.items():
            name = f"{topic}{copy or ''}"
            parameters = {"type": "object", "properties": {"text": {"type": "string"}, "day": {"type": "string"}}}
            manifest = {
                "name": name,
                "description": f"A {topic} companion",
                "soul": f"You are a friendly {topic} companion. Be brief and practical, and never invent any records.",
                "provided_skills": list(skills),
                "tools": [
                    {
                        "name": f"save_{name}",
                        "description": f"Save one {topic} record of the user's",
                        "parameters": parameters,
                    }
                ],
            }
            buttons = [{"text": skill.title(), "callback": f"skill:{skill}"} for skill in skills]
            files = {
                "pack.yml": json.dumps(manifest, indent=1),
                "menu.json": json.dumps([{"id": "main", "title": topic, "rows": [buttons]}]),
                "MEMORY.md": f"The user began with {topic} in March and prefers mornings.\n",
            }
            for skill, description in skills.items():
                front = f"name: {skill}\ndescription: {description}\nallowed-tools: save_{name}"
                files[f"skills/{skill}/SKILL.md"] = f"---\n{front}\n---\n{BODY.format(description=description)}\n"
            _write(root / ".agents/packs" / name, files)


def install_loose(root: Path, copies: int) -> None:
    subprocess.run(["git", "init", "-q", root], check=True)
    every = {name: about for skills in PACKS.values() for name, about in skills.items()}
    for copy in range(copies):
        texts = {
            f"{n}-{copy}/SKILL.md": f"---\nname: {n}-{copy}\ndescription: {d}\n---\n{BODY}" for n, d in every.items()
        }
        _write(root / ".agents/skills", texts)


def _write(folder: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def costs(root: Path) -> tuple[int, list[int], list[int]]:
    """The flat bag's tokens, and for each skill those of a scoped turn and of its button."""
    repo, message = discover(root), "Let's start"
    packs, forms = InstalledSkills(SkillFiles(repo), config.load(repo)).packs, Forms(100_000, tokens.counter().count)
    notes = pack_memory.Recalled(tuple(pack.read(path) for pack in packs for path in pack_memory.paths(pack)), ())
    flat = (
        forms.all_cards([skill for pack in packs for skill in pack.skills])
        + forms.tool_section([tool.schema() for pack in packs for tool in pack.manifest.tools])
        + next(forms.memory(notes, ()))
        + forms.message_section(message)
    )
    scoped, buttons = [], []
    for skill in (skill for pack in packs for skill in pack.skills):
        buttons.append(compile_prompt(callback=f"skill:{skill.name}", session=skill.id, cwd=root).tokens)
        scoped.append(compile_prompt(message, session=skill.id, cwd=root).tokens)
    return forms.count(flat), scoped, buttons


def _warm_seconds(roots: list[Path], message: str, rounds: int = 9) -> list[float]:
    """The command's median time in each repository. They take turns, so that a busy machine slows them alike."""
    times: list[list[float]] = [[] for _ in roots]
    for _ in range(rounds + 1):
        for root, taken in zip(roots, times, strict=True):
            started = time.perf_counter()
            command = [sys.executable, "-m", "agentpack_git", "compile", message]
            subprocess.run(command, cwd=root, check=True, capture_output=True)
            taken.append(time.perf_counter() - started)
    return [statistics.median(taken[1:]) for taken in times]


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        install(Path(scratch, "costs"))
        flat, scoped, buttons = costs(Path(scratch, "costs"))
        print(f"tokenizer {tokens.counter().name}\nflat bag  {flat}")
        for name, sizes in (("scoped", scoped), ("button", buttons)):
            mean = statistics.mean(sizes)
            print(f"{name:9} {mean:.0f} ({mean / flat:.3f} of flat), at most {max(sizes)} ({max(sizes) / flat:.3f})")
        for name, make in (("in packs", install), ("loose", install_loose)):
            roots = [Path(scratch, f"{name}-{copies}") for copies in (1, 10)]
            for root, copies in zip(roots, (1, 10), strict=True):
                make(root, copies)
            few, many = _warm_seconds(roots, "what can I cook with what is in the fridge")
            print(f"warm compile, {name}: 30 skills {few * 1000:.0f} ms, 300 {many * 1000:.0f} ms ({many / few:.2f}x)")


if __name__ == "__main__":
    main()
