"""The fitted models, on this project's own source, with model-written and model-labelled tasks that no fit has seen.

Each line of `model_tasks.tsv` has a task, the file to edit and the function. A line whose function has left that
file is passed over, so that moving code fails nothing until a third of the lines need bringing up to date.
"""

import math
import shutil
from pathlib import Path
from statistics import mean

from agentpack_git.git.repo import discover
from agentpack_git.index import corpus
from agentpack_git.index.cache import with_cache
from agentpack_git.rank import query
from agentpack_git.rank.scores import models
from agentpack_git.rank.second_look import SecondLook

PROJECT = Path(__file__).parents[2]
TASKS = [line.split("\t") for line in Path(__file__).with_name("model_tasks.tsv").read_text("utf-8").splitlines()]
LEAST_CHANCE = {"pool": 0.16, "files": 0.235, "chunks": 0.16}
"""For the geometric mean of the chances that a model gives to the right answers: a sixth below what it gives."""


def is_current(path, function):
    file = PROJECT / "agentpack_git" / path
    return file.is_file() and f"def {function}(" in file.read_text("utf-8")


def questions(cache, files, task, path, function):
    """For each model: the rows that it is given, and which of them are right."""
    look = SecondLook(cache, files, query.parse(task))
    wanted, pool = look.catalog.numbers[f"agentpack_git/{path}"], look.pool()
    closer = look.closer_features(dict(zip(pool, models()["pool"].shares(list(pool.values())), strict=True)))
    look.open([wanted])
    source = look.opened_files[wanted].source
    owners = {number: owner.name for number, chunk in enumerate(source.chunks) if (owner := source.owner(chunk))}
    in_function = [name.split(".")[-1] == function for name in owners.values()]
    assert any(in_function), f"{path} has no {function}"
    return {
        "pool": (list(pool.values()), [file == wanted for file in pool]),
        "files": (list(closer.values()), [file == wanted for file in closer]),
        "chunks": (look.chunk_features(wanted, owners), in_function),
    }


def typical_chance(model, asked):
    chances = (sum(s for s, right in zip(model.shares(rows), rights, strict=True) if right) for rows, rights in asked)
    return math.exp(mean(math.log(max(chance, 1e-3)) for chance in chances))


def test_each_model_finds_the_place_and_needs_both_of_its_layers(repo):
    for folder in ("agentpack_git", "docs", "tests"):
        shutil.copytree(PROJECT / folder, repo.root / folder, ignore=shutil.ignore_patterns("__pycache__", "*.tsv"))
    files = corpus.of_commit(discover(repo.root), repo.commit("Start"))
    tasks = [task for task in TASKS if is_current(*task[1:])]
    assert len(tasks) >= 20, "bring model_tasks.tsv up to date"
    asked = with_cache(files.repo, lambda cache: [questions(cache, files, *task) for task in tasks])
    for name in LEAST_CHANCE:
        model = models()[name]
        forms = (model, model._replace(hidden=[]), model._replace(linear=[0.0] * len(model.linear)))
        whole, no_hidden, no_linear = (typical_chance(form, [task[name] for task in asked]) for form in forms)
        assert whole > LEAST_CHANCE[name] > no_linear, name
        # Thirty tasks cannot show what the chunks' hidden layer gains, only that it is there.
        assert no_hidden < LEAST_CHANCE[name] if name != "chunks" else no_hidden != whole, name
