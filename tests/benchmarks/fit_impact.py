"""Fit the weights of `impact`, and score them on repositories that the fit did not see.

    fit_impact.py extract --repos DIR --work DIR --only OWNER/NAME... [--cases FILE] [--mine 150]
    fit_impact.py fit --work DIR [--write] [--without FEATURE]...
    fit_impact.py whole --repos DIR --work DIR --only OWNER/NAME... [--mine 150]

A case is half a commit: its most edited source file is given, and its other files are to be named. `whole` gives
`impact` whole commits instead, where each likely companion counts as a false alarm. DIR holds a git
directory for each repository, as OWNER+NAME or OWNER+NAME/repo. Needs the `fit` extra.
"""

import argparse
import json
import pickle
import random
import zlib
from collections import Counter, defaultdict
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import cases
import numpy as np

from agentpack_git.code.edits import read_edit
from agentpack_git.git.changes import Change
from agentpack_git.git.repo import discover
from agentpack_git.impact import analysis, related
from agentpack_git.impact.ties import Ties
from agentpack_git.index import commits, corpus, kinds
from agentpack_git.index.cache import with_cache
from agentpack_git.index.catalog import Catalog
from agentpack_git.progress import silent

MOST_FILES = 10
FOLDS = 4
DECAY = {"tests": 1e-2, "companions": 1.5e-3}
ODDS_OF_NONE = {"tests": 0.0, "companions": 1.0}
STEPS = 150


def mined(clone, name, count, given):
    """(commit, parent, set) for the given cases and for recent commits that edit source, oldest first."""
    own = {case["id"] for case in given if case["repo"] == name}
    log = cases.git(clone, "log", "--no-merges", "--no-renames", "--name-only", "--format=%x00%H %P", "-4000")
    found, usable = [], []
    for entry in log.split("\0")[1:]:
        header, *paths = filter(None, entry.split("\n"))
        if len(header.split()) == 2 and header[:12] in own:
            found.append((*header.split(), "given"))
        elif len(header.split()) == 2 and len(paths) <= MOST_FILES and any(map(is_source, paths)):
            usable.append((*header.split(), "mined"))
    found += random.Random(name).sample(usable[: 2 * count], min(count, len(usable)))
    return sorted(found, key=lambda case: -log.find(case[0]))


def is_source(path):
    return kinds.by_path(path) == kinds.SOURCE and kinds.is_program(path)


def extract_case(repo, commit, parent, store):
    sites = cases.edits_of(repo.root, parent, commit)
    sources = sorted(filter(is_source, sites), key=lambda path: (-len(sites[path]), path))
    before = corpus.of_commit(repo, parent)
    if not sources or (path := sources[0]) not in before.blobs:
        return None
    blobs = before.blobs | {path: repo.ask("rev-parse", f"{commit}:{path}")}
    half = replace(before, blobs=blobs, changes={path: Change(path, path, before.blobs[path], blobs[path], "unstaged")})
    if not (edit := read_edit(half, path)):
        return None
    catalog = Catalog(store, half, silent)
    ties = Ties(edit, catalog, commits.load(store, repo, parent, silent), cache(lambda path: half.text(path) or ""))
    found = {"seed": path, "edited": set(sites) - {path}}
    for kind in ODDS_OF_NONE:
        rows = ties.rows(related.candidates(catalog, ties, kind))
        found[kind] = {
            "paths": [catalog.paths[file] for file in rows],
            "names": list(next(iter(rows.values()), ())),
            "x": np.array([list(row.values()) for row in rows.values()], dtype=np.float32),
        }
    return found


def extract(args):
    given = cases.given(args.cases, "given") if args.cases else []
    for name in args.only:
        clone = cases.scratch_clone(args.repos, name, args.work)
        repo, found = discover(clone), []
        for commit, parent, group in mined(clone, name, args.mine, given):
            if case := with_cache(repo, partial(extract_case, repo, commit, parent)):
                found.append(case | {"repo": name, "id": commit[:12], "group": group})
        (clone / ".git/impact.pickle").write_bytes(pickle.dumps(found))
        print(name, len(found), "cases", flush=True)


def whole(args):
    for name in args.only:
        clone = cases.scratch_clone(args.repos, name, args.work)
        repo, found, alarms = discover(clone), mined(clone, name, args.mine, []), Counter()
        for commit, parent, _ in found:
            change = corpus.of_commit(repo, commit, parent)
            judge = partial(analysis.analyse, corpus=change, edits=analysis.read_edits(change))
            likely = [companion for companion in with_cache(repo, judge).companions if companion.likely]
            alarms.update({kinds.role(companion.path) for companion in likely})
            for companion in likely:
                print(" ", commit[:12], companion.path, companion.chance, companion.reasons[0])
        print(name, len(found), "commits; with a likely companion, by its kind:", dict(alarms), flush=True)


def targets(case, kind):
    return np.array([path in case["edited"] for path in case[kind]["paths"]], dtype=np.float32)


def train(known, kind, columns):
    """Minimise the cross-entropy of a softmax over each case's files and "none of them", by full-batch Adam.

    Some test is always to be run, so tests are learned where one was edited, and "none" is no choice among them.
    """
    known = [case for case in known if case[kind]["paths"] and (kind != "tests" or targets(case, kind).any())]
    x = np.concatenate([case[kind]["x"][:, columns] for case in known])
    y = np.concatenate([targets(case, kind) / max(targets(case, kind).sum(), 1) for case in known])
    lengths = np.array([len(case[kind]["paths"]) for case in known])
    starts = np.cumsum(lengths) - lengths
    # The first column is the constant.
    mean = np.r_[0, x.mean(0)[1:]].astype(np.float32)
    decay = np.r_[0, np.full(len(columns) - 1, DECAY[kind])]
    x = x - mean
    weights, speed, spread = np.zeros((3, len(columns)), dtype=np.float32)
    weights[0] = -5 if ODDS_OF_NONE[kind] else 0
    for step in range(1, STEPS + 1):
        odds = np.exp(np.minimum(x @ weights, 30))
        error = odds / np.repeat(np.add.reduceat(odds, starts) + ODDS_OF_NONE[kind], lengths) - y
        slope = x.T @ error / len(known) + decay * weights
        speed = 0.9 * speed + 0.1 * slope
        spread = 0.99 * spread + 0.01 * slope**2
        pace = 0.08 * (1.02 - step / STEPS)
        weights -= pace * speed / (1 - 0.9**step) / (np.sqrt(spread / (1 - 0.99**step)) + 1e-5)
    weights[0] -= mean @ weights
    return weights


def measure(case, kind, scores):
    """Each figure's samples from one case."""
    ranked = [case[kind]["paths"][n] for n in np.argsort(-scores)]
    if kind == "tests":
        tests = {path for path in case["edited"] if kinds.by_path(path) == kinds.TEST and kinds.is_program(path)}
        return {f"tests@{depth}": [bool(tests & set(ranked[:depth]))] for depth in (1, 3, 99) if tests}
    others = set(filter(is_source, case["edited"]))
    chances = dict(zip(case[kind]["paths"], related.chances(scores.tolist(), kind), strict=True))
    ranked = list(filter(is_source, ranked))
    likely = [path in others for path in ranked if chances[path] >= related.LIKELY]
    if not others:
        return {"likely": likely, "false alarms": [bool(likely)]}
    recall = {f"others@{depth}": [len(others & set(ranked[:depth])) / len(others)] for depth in (5, 99)}
    return recall | {"likely": likely, "warned": [any(likely)]}


def fit(args):
    stored = sorted(Path(args.work).glob("*/.git/impact.pickle"))
    known = [case for path in stored for case in pickle.loads(path.read_bytes())]
    fitted, samples = {}, defaultdict(lambda: defaultdict(list))
    for kind in ("tests", "companions"):
        every = next(case[kind]["names"] for case in known if case[kind]["names"])
        names = [name for name in every if not any(part in name for part in args.without)]
        columns = [every.index(name) for name in names]
        for fold in range(FOLDS):
            left_out = {case["repo"] for case in known if zlib.crc32(case["repo"].encode()) % FOLDS == fold}
            weights = train([case for case in known if case["repo"] not in left_out], kind, columns)
            for case in (case for case in known if case["repo"] in left_out):
                scores = case[kind]["x"][:, columns] @ weights if case[kind]["paths"] else np.zeros(0)
                for name, values in measure(case, kind, scores).items():
                    samples[case["group"]][name] += values
        if args.write:
            # The given cases are a benchmark's, so the shipped weights must not have seen them.
            unjudged = [case for case in known if case["group"] == "mined"]
            weights = zip(names, train(unjudged, kind, columns).astype(float).round(2), strict=True)
            fitted[kind] = {name: weight for name, weight in weights if weight}
    for group, figures in sorted(samples.items()):
        print(group, *(f"{name}={np.mean(v or [0]):.3f} ({len(v)})" for name, v in sorted(figures.items())))
    if args.write:
        related.WEIGHTS.write_text(json.dumps(fitted, indent=0) + "\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", choices=("extract", "fit", "whole"))
    parser.add_argument("--repos")
    parser.add_argument("--work", required=True)
    parser.add_argument("--cases")
    parser.add_argument("--mine", type=int, default=150)
    parser.add_argument("--only", nargs="+", default=[], help="the repositories to extract")
    parser.add_argument("--without", action="append", default=[], help="part of the names of features to leave out")
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    {"extract": extract, "fit": fit, "whole": whole}[arguments.step](arguments)
