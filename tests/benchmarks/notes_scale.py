"""How much slower a warm pack is with 10,000 noted commits: notes_scale.py REPOSITORY TASK.

Two clones are packed in turns. In one, 10,000 commit ids each carry a pack's record and a lesson of their own, made of
the repository's real subjects and paths.
"""

import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from hook_overhead import timed

from agentpack_git.git import commits, history, trees
from agentpack_git.git.repo import discover
from agentpack_git.memory import ledger, topics
from agentpack_git.store.records.codec import short_id
from agentpack_git.store.records.lesson import STATED, LessonLine
from agentpack_git.store.records.pack import Outcome

NOTED, ROUNDS = 10_000, 15


def fill(repo):
    head, chance = repo.head(), random.Random(0)
    blobs = trees.files(repo, head)
    recent = commits.skim(repo, history.recent(repo, head, 2000))
    real = [(commit.subject, path) for commit in recent for path in commit.edited[:1] if path in blobs]
    packs, lessons = {}, {}
    for number in range(NOTED):
        (subject, path), id, commit = chance.choice(real), short_id(number), short_id(number, length=40)
        facts = {"paths": (path,), "blobs": {path: blobs[path]}, "words": topics.key_words(subject), "time": number}
        lesson = LessonLine(id=id, kind=STATED, text=f"{subject} needs {path} ({id}).", **facts)
        lessons[commit] = [ledger.encode(lesson)]
        packs[commit] = [ledger.encode(Outcome(id=id, task=subject, task_id=id, missed=(path,)))]
    ledger.write(repo, ledger.PACKS, packs)
    ledger.write(repo, ledger.LESSONS, lessons)


def main(source, task):
    with tempfile.TemporaryDirectory() as work:
        times = {Path(work, name): [] for name in ("plain", "noted")}
        for clone in times:
            subprocess.run(["git", "clone", "-q", "--shared", source, clone], check=True)
        fill(discover(Path(work, "noted")))
        for _ in range(ROUNDS + 1):
            for clone, values in times.items():
                values.append(timed("git", "agentpack", "pack", task, cwd=clone))
    plain, noted = (statistics.median(values[1:]) * 1000 for values in times.values())
    print(f"first packs, which index: {', '.join(f'{values[0]:.1f} s' for values in times.values())}")
    print(f"warm: {plain:.0f} ms without notes, {noted:.0f} ms with them: {noted / plain:.2f}x")


if __name__ == "__main__":
    main(*sys.argv[1:])
