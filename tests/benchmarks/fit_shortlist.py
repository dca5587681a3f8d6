"""Fit the model that lists files for a first prompt, and score it on each project with that project left out.

    fit_shortlist.py extract --repos DIR --work DIR OWNER/NAME...
    fit_shortlist.py fit --work DIR [--write] [--leave-out OWNER/NAME]...

The projects publish their Claude Code conversations on the branch `entire/checkpoints/v1`, and name them in the
trailers of their commits. DIR is as for fit_ranking.py. `extract` stores features and paths, and none of what was said.
A prompt is given only what was there before it: earlier conversations, and the notes that their commits would have got.
"""

import argparse
import json
import pickle
import re
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import cases
import fit_ranking
import numpy as np

from agentpack_git.agent_hooks.prompts import request
from agentpack_git.git.repo import discover
from agentpack_git.index import corpus
from agentpack_git.index.cache import with_cache
from agentpack_git.pack.lately import COMMITS, CONVERSATIONS
from agentpack_git.rank import query, ranking, shortlist
from agentpack_git.rank.second_look import SecondLook
from agentpack_git.rank.shortlist import Lately
from agentpack_git.transcripts import touched
from agentpack_git.transcripts.sources import Source
from agentpack_git.transcripts.transcript import text_in

PLAN_PROMPT = "Implement the following plan:"
MOST_CASES = 120
"""Of one project, so that none outweighs the others."""
READ_SHARE = 0.4
"""The share of the target that goes to all the files that were needed. The rest goes to the edited ones alone."""


class Recording(NamedTuple):
    folder: str
    began: float
    ended: float
    base: str
    prompt: str
    edited: set[str]
    read: set[str]
    """These two are for the first prompt: up to the end of the first turn that edited something."""
    touched: set[str]
    notes: list[tuple[float, set[str], set[str]]]


def recordings(source, scratch):
    commits = {}
    log = cases.git(source, "log", "--all", "--no-merges", "--grep=^Entire-Checkpoint:", "--format=%x01%at %P%n%B")
    for entry in log.split("\x01")[1:]:
        time, _, parent = entry.partition("\n")[0].partition(" ")
        commits |= dict.fromkeys(re.findall(r"(?m)^Entire-Checkpoint: (\w+)", entry), (int(time), parent))
    listing = map(str.split, cases.git(source, "ls-tree", "-r", "-l", "entire/checkpoints/v1").splitlines())
    blobs = {path: (int(size), blob) for *_, blob, size, path in listing if size.isdecimal()}
    copies = defaultdict(list)
    for path, copy in blobs.items():
        if path.endswith("/full.jsonl") and (about := blobs.get(path.replace("full.jsonl", "metadata.json"))):
            metadata = json.loads(cases.git(source, "cat-file", "blob", about[1]))
            if metadata.get("agent") in ("Claude Code", "Agent", None) and metadata["checkpoint_id"] in commits:
                copies[metadata.get("session_id")].append((copy, commits[metadata["checkpoint_id"]]))
    for found in copies.values():
        scratch.write_text(cases.git(source, "cat-file", "blob", max(found)[0][1]), "utf-8")
        transcript = Source("claude", str(scratch)).read()
        if transcript.folders:
            one = recording(transcript, sorted({commit for _, commit in found}))
            yield one._replace(prompt=with_its_plan(scratch)) if one.prompt == PLAN_PROMPT else one
    scratch.unlink(missing_ok=True)


def with_its_plan(path):
    """The reader keeps a plan apart from the prompt that brought it, while the hook gets both."""
    entries = (json.loads(line) for line in path.read_text("utf-8").split("\n") if PLAN_PROMPT in line)
    texts = (text_in(entry["message"]["content"]) for entry in entries if entry.get("type") == "user")
    return next(text for text in texts if text.startswith(PLAN_PROMPT))


def recording(transcript, commits):
    folder, turns = transcript.folders[0], transcript.said()

    def files(calls):
        edited, read = touched.files(calls, folder)
        return set(edited), set(read) - set(edited)

    first = next((place for place, turn in enumerate(turns) if turn.words and request(turn.words[0])), len(turns))
    early = []
    for turn in turns[first:]:
        early += turn.calls
        if any(not path.startswith("..") for path in files(turn.calls)[0]):
            break
    calls, times = [call for turn in turns for call in turn.calls], [0, *(time for time, _ in commits)]
    spans = pairwise(times)
    notes = [(until, *files(call for call in calls if since < call.time <= until)) for since, until in spans]
    prompt = request(turns[first].words[0]) if turns[first:] else ""
    everything = set().union(*files(calls))
    return Recording(folder, transcript.began, transcript.time, commits[0][1], prompt, *files(early), everything, notes)


def lately(clone, trunk, one, others):
    home = one.folder.split("/")[:3]
    earlier = [other for other in others if other.ended < one.began and other.folder.split("/")[:3] == home]
    notes = [note for other in others for note in other.notes if note[0] < one.began and other is not one]
    parting = next(
        (oid for oid in cases.git(clone, "rev-list", "--first-parent", one.base).split() if oid in trunk), ""
    )
    own = ("log", "--first-parent", "--no-merges", "--name-only", "--format=", f"{parting or one.base}..{one.base}")
    return Lately(
        set(cases.git(clone, *own).splitlines()),
        [other.touched for other in sorted(earlier, key=lambda other: -other.ended)[:CONVERSATIONS]],
        [edited | read for _, edited, read in sorted(notes, key=lambda note: -note[0])[:COMMITS] if edited or read],
    )


def tables(cache, repo, one, known):
    files = corpus.of_commit(repo, one.base)
    edited = one.edited & files.blobs.keys()
    needed = edited | (one.read & files.blobs.keys())
    if not edited:
        return
    look = SecondLook(cache, files, query.parse(one.prompt))
    chances = ranking.of_look(look, (), 0).chances
    given = {"everything": known, "no notes": known._replace(commits=()), "the prompt alone": Lately()}
    given |= {"no conversations": known._replace(conversations=()), "no branch": known._replace(branch=())}
    for name, some in given.items():
        if rows := shortlist.features(look, chances, some):
            hits = {"edited": edited, "needed": needed}
            hits = {key: np.array([(path in paths) / len(paths) for path in rows]) for key, paths in hits.items()}
            targets = (1 - READ_SHARE) * hits["edited"] + READ_SHARE * hits["needed"]
            yield fit_ranking.table(list(rows.values()), targets, {"group": name}) | hits


def extract(args):
    for name in args.projects:
        clone = cases.scratch_clone(args.repos, name, args.work)
        source = cases.git(clone, "remote", "get-url", "origin").strip()
        others = sorted(recordings(source, clone / ".git/transcript.jsonl"), key=lambda one: one.began)
        trunk, repo = set(cases.git(clone, "rev-list", "--first-parent", "HEAD").split()), discover(clone)
        usable, found = [one for one in others if one.prompt and one.edited and one.base], []
        for one in usable[:: len(usable) // MOST_CASES + 1]:
            given = repo, one, lately(clone, trunk, one, others)
            found += with_cache(repo, lambda cache, given=given: list(tables(cache, *given)))
        (clone / ".git/prompts.pickle").write_bytes(pickle.dumps(found))
        print(name, sum(table["case"]["group"] == "everything" for table in found), "prompts", flush=True)


def measure(found, scores):
    """The shares of the edited and of the needed files in the list, the latter in its first ten, and its length."""
    shares = np.exp(scores - scores.max())
    best = np.argsort(-scores)[: shortlist.MOST_FILES]
    listed = best[shares[best] / shares.sum() >= shortlist.LEAST_SHARE]
    return found["edited"][listed].sum(), found["needed"][listed].sum(), found["needed"][listed[:10]].sum(), len(listed)


def fit(args):
    paths = sorted(Path(args.work).glob("*/.git/prompts.pickle"))
    stored = {path.parts[-3].replace("+", "/"): pickle.loads(path.read_bytes()) for path in paths}
    names = next(iter(stored.values()))[0]["names"]
    columns = list(range(len(names)))

    def train(left_out):
        taken = [found for name, tables in stored.items() if name not in left_out for found in tables]
        return fit_ranking.train(taken, columns, "shortlist")

    if args.write:
        fit_ranking.write("shortlist", train(args.leave_out), names)
        return
    figures = defaultdict(list)
    for name, own in stored.items():
        weights = train([name])
        for found in own:
            scores = fit_ranking.forward(weights, found["x"])[0]
            for project in (name, "all"):
                figures[found["case"]["group"], project].append(measure(found, scores))
    for (group, project), rows in sorted(figures.items()):
        means = "edited={:.3f} needed={:.3f} needed in ten={:.3f} files={:.1f}".format(*np.mean(rows, 0))
        print(f"{group:17} {project:30} n={len(rows):<4} {means}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", choices=("extract", "fit"))
    parser.add_argument("projects", nargs="*")
    parser.add_argument("--repos")
    parser.add_argument("--work", required=True)
    parser.add_argument("--leave-out", action="append", default=[], help="to replay that project's prompts unseen")
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_intermixed_args()
    {"extract": extract, "fit": fit}[arguments.step](arguments)
