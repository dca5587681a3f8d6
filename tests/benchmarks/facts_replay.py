"""Do facts reach the right packs, and outlive change? facts_replay.py REPOSITORY [--commits N] [--verbose].

A clone gets 100 facts, 500 commits before the repository's HEAD. Half are on functions that a later commit edits, so
that there are cases enough, and half on any function. A fact's text is the subject of an earlier commit to its file and
its function's name, so it has the project's own words.

A later commit that edits such a function is a task if it would be one for `fit_ranking.py`: its subject has three words
and is not routine, and it edits at most six files. It is packed by its subject at its parent:
- reach: the share of the edited functions' facts that the default pack quotes, as a mean over tasks and over edits;
- stray: the facts per pack whose function it neither shows nor points at.

At HEAD, a function has survived if its file still defines it, or if just one file has gained its qualified name. Facts
that were followed to another name are listed, for a reader to judge.
"""

import argparse
import random
import subprocess
import tempfile
from collections import Counter
from functools import cache
from statistics import fmean

from cases import ROUTINE

from agentpack_git.api import memory, packs
from agentpack_git.code.outline import outline
from agentpack_git.git import commits, history
from agentpack_git.git.repo import discover
from agentpack_git.index import corpus, kinds
from agentpack_git.learning.changeset import Changeset
from agentpack_git.memory import messages
from agentpack_git.memory.remembering import remember

FACTS, SPAN, MOST_FILES = 100, 500, 6


def git(folder, *arguments):
    return subprocess.run(["git", *arguments], cwd=folder, check=True, capture_output=True, text=True).stdout.strip()


def functions(files):
    """The (path, name) of each function of three lines or more."""
    paths = [path for path in files.blobs if kinds.by_path(path) == kinds.SOURCE and kinds.is_code(path)]
    return {
        (path, one.name)
        for path in paths
        for one in outline(path, files.text(path) or "").definitions
        if one.kind in ("function", "method") and one.end - one.line >= 2
    }


def edited(files, commit):
    work = Changeset.of_commit(files, commit)
    subject = messages.without_ticket(commit.subject)
    if len(subject.split()) < 3 or ROUTINE.search(subject) or len(work.edits) > MOST_FILES:
        return set()
    edits = [edit for edit in work.edits if edit.old and edit.new and kinds.by_path(edit.path) == kinds.SOURCE]
    return {(edit.old_path, name) for edit in edits for name in work.touched(edit, after=False)}


def plant(root, places, chance):
    """The id of each place's fact."""

    @cache
    def subjects(path):
        return git(root, "log", "--no-merges", "-20", "--format=%s", "--", path).split("\n")

    def text(path, name):
        return f"{messages.without_ticket(chance.choice(subjects(path)))[:120]}: keep this so in {name}."

    return {place: remember(discover(root), text(*place), ["::".join(place)], root, None).id for place in places}


def is_located(record, files, target):
    path, _, name = target.partition("::")
    spans = [(one.start, one.end) for one in outline(path, files.text(path) or "").definitions if one.name == name]
    places = [block for file in record.files if file.path == path for block in file.blocks]
    places += [pointer for pointer in record.pointers if pointer.path == path]
    return any(place.start <= end and start <= place.end for place in places for start, end in spans)


def replay(repo, cases, ids, verbose):
    reached, located, stray, quoted = [], [], [], []
    for commit, places in cases:
        made = packs.pack(messages.without_ticket(commit.subject), at=commit.parents[0], cwd=repo.root)
        files, record = corpus.of_commit(repo, commit.parents[0]), made.record
        reached.append([ids[place] in record.lessons for place in places])
        located += [is_located(record, files, "::".join(place)) for place in places]
        lines = [line.split(" ", 2)[2] for line in made.text.split("\n") if line[3:13] in record.lessons]
        strays = [line for line in lines if not is_located(record, files, line.partition(": ")[0].split(", ")[0])]
        stray.append(len(strays))
        quoted.append(len(lines))
        if verbose:
            print(commit.subject, [(name, ids[path, name] in record.lessons) for path, name in places], len(lines))
            print("".join(f"    stray: {line}\n" for line in strays), end="")
    by_task, by_edit = fmean(map(fmean, reached)), fmean(hit for hits in reached for hit in hits)
    print(
        f"reach {by_task:.2f} by task, {by_edit:.2f} of {len(located)} edits; shown or pointed at {fmean(located):.2f}"
    )
    print(f"stray {fmean(stray):.2f} of {fmean(quoted):.1f} facts a pack, in {len(cases)} packs")


def survival(repo, ids, before):
    now = functions(corpus.of_work_tree(repo))
    gained = Counter(name for _, name in now - before)
    lessons = {lesson.id: lesson for lesson in memory.search_memory(limit=None, cwd=repo.root).lessons}
    kept = []
    for (path, name), id in ids.items():
        homes = [place for place in now - before if place[1] == name and gained[name] == 1]
        homes = [(path, name)] if (path, name) in now else homes
        about = lessons[id].about
        if homes:
            kept.append("::".join(homes[0]) in about)
        if f"{path}::{name}" not in about and (about or homes):
            print(f"    {path}::{name} -> {', '.join(about) or 'LOST'}")
    gone = sum(not lessons[id].about for id in ids.values())
    changed = sum(lessons[id].changed for id in ids.values())
    print(f"kept {sum(kept)} of {len(kept)} survivors; {gone} facts are stale, {changed} marked for a second look")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository")
    parser.add_argument("--commits", type=int, default=60, help="The most to pack.")
    parser.add_argument("--verbose", action="store_true")
    given, chance = parser.parse_args(), random.Random(0)
    with tempfile.TemporaryDirectory() as root:
        git(".", "clone", "-q", "--shared", given.repository, root)
        repo = discover(root)
        head = repo.head()
        line = git(root, "rev-list", "--first-parent", f"-{SPAN + 1}", head).split()
        old = next((oid for oid in line if len(history.recent(repo, head, SPAN, oid)) == SPAN), line[-1])
        git(root, "checkout", "-q", old)
        files = corpus.of_work_tree(repo)
        before = functions(files)
        # A commit on a branch that parted earlier could not have seen the facts.
        later = git(root, "rev-list", "--no-merges", "--ancestry-path", f"{old}..{head}").split()
        edits = [(commit, edited(files, commit) & before) for commit in commits.details(repo, later)]
        busy = sorted(set().union(*(places for _, places in edits)))
        places = chance.sample(busy, min(FACTS // 2, len(busy)))
        places += chance.sample(sorted(before.difference(places)), FACTS - len(places))
        ids = plant(root, places, chance)
        git(root, "checkout", "-q", head)
        cases = [(commit, sorted(ids.keys() & touched)) for commit, touched in edits if ids.keys() & touched]
        replay(repo, chance.sample(cases, min(given.commits, len(cases))), ids, given.verbose)
        survival(repo, ids, before)


if __name__ == "__main__":
    main()
