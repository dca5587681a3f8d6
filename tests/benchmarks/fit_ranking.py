"""Fit the ranking's weights, and score them on repositories that the fit did not see.

    fit_ranking.py extract --repos DIR --work DIR [--cases FILE]... [--mine 120]
    fit_ranking.py fit --work DIR [--write [--keep SHARE]] [--without FEATURE]... [--leave-out OWNER/NAME]...

DIR holds a git directory for each repository, as OWNER+NAME or OWNER+NAME/repo. `extract` stores the features of
every case. Which files are opened depends on the weights in force, so after a change to the signals run extract, fit
--write, and both once more. Needs the `fit` extra.
"""

import argparse
import json
import pickle
import zlib
from collections import defaultdict
from pathlib import Path

import cases
import numpy as np

from agentpack_git.git.repo import discover
from agentpack_git.index import corpus
from agentpack_git.index.cache import with_cache
from agentpack_git.rank import query, ranking
from agentpack_git.rank.scores import WEIGHTS, models
from agentpack_git.rank.second_look import SecondLook

HIDDEN = {"pool": 8, "files": 10, "chunks": 10, "shortlist": 4}
STARTS = {"pool": 1, "files": 3, "chunks": 1, "shortlist": 2}
FOLDS = 4
DECAY = 1.1e-3
STEPS = 180


def importance(case):
    """The given cases were screened, and are like what users bring. History has more chores than an agent gets."""
    if case["group"] == "not code":
        return 0.3 if query.parse(case["task"]).intents & {"docs", "settings"} else 0.06
    return 1.0 if case["group"] in ("subjects", "messages") else 2.0


def table(rows, targets, case):
    names = list(rows[0])
    values = np.array([[row[name] for name in names] for row in rows], dtype=np.float32)
    return {"names": names, "x": values, "y": np.array(targets, dtype=np.float32), "case": case}


def extract_case(cache, repo, case):
    files = corpus.of_commit(repo, case["base"])
    look = SecondLook(cache, files, query.parse(case["task"], query.template_lines(files)))
    paths, edits, pool = look.catalog.paths, case["edits"], look.pool()
    if not pool:
        return
    first = dict(zip(pool, models()["pool"].shares(list(pool.values())), strict=True))
    for name, rows in (("pool", pool), ("files", look.closer_features(first))):
        found = table(list(rows.values()), [(paths[file] in edits) / len(edits) for file in rows], case)
        yield name, found | {"paths": [paths[file] for file in rows]}
    edited = [look.catalog.numbers[path] for path in edits if path in look.catalog.numbers]
    look.open(edited)
    for file in edited:
        if file in look.opened_files and (chunks := look.opened_files[file].source.chunks):
            targets = [0.0] * len(chunks)
            for site in edits[paths[file]]:
                nearest = min(range(len(chunks)), key=lambda n: max(chunks[n].start - site, site - chunks[n].end))
                targets[nearest] += 1 / sum(map(len, edits.values()))
            yield (
                "chunks",
                table(look.chunk_features(file, range(len(chunks))), targets, case)
                | {"sizes": [c.size for c in chunks]},
            )


def extract(args):
    given = [case for path in args.cases for case in cases.given(path, Path(path).stem)]
    for name in args.only or sorted(folder.name.replace("+", "/") for folder in Path(args.repos).glob("*+*")):
        clone = cases.scratch_clone(args.repos, name, args.work)
        own, listing = [case for case in given if case["repo"] == name], clone / ".git/mined.json"
        if not listing.exists():
            listing.write_text(json.dumps(cases.mined(clone, name, args.mine, {case["base"] for case in own})))
        repo, tables = discover(clone), defaultdict(list)
        for case in own + json.loads(listing.read_text()):
            for kind, found in with_cache(
                repo, lambda cache, repo=repo, case=case: list(extract_case(cache, repo, case))
            ):
                tables[kind].append(found)
        (clone / ".git/features.pickle").write_bytes(pickle.dumps(dict(tables)))
        print(name, len(tables["files"]), "cases", flush=True)


def forward(weights, x):
    linear, inner, bias, outer = weights
    levels = np.maximum(x @ inner + bias, 0)
    return x @ linear + levels @ outer, levels


def train(tables, columns, kind):
    """Several networks from different starts, averaged into one wider network."""
    linear, inner, bias, outer = zip(
        *(train_one(tables, columns, HIDDEN[kind], n) for n in range(STARTS[kind])), strict=True
    )
    return np.mean(linear, 0), np.hstack(inner), np.hstack(bias), np.hstack(outer) / STARTS[kind]


def train_one(tables, columns, hidden, seed):
    """Minimise the cross-entropy of a softmax over each table's rows, by full-batch Adam."""
    tables = [t for t in tables if t["y"].any()]
    x = np.concatenate([t["x"][:, columns] for t in tables])
    y = np.concatenate([t["y"] * importance(t["case"]) for t in tables])
    lengths = np.array([len(t["y"]) for t in tables])
    starts = np.cumsum(lengths) - lengths
    y /= y.sum()
    mass, mean = np.repeat(np.add.reduceat(y, starts), lengths), x.mean(0)
    # Evened out by their spread within a case, so that the decay weighs on every feature alike.
    scale = 0.25 / np.maximum((x - np.repeat(np.add.reduceat(x, starts) / lengths[:, None], lengths, 0)).std(0), 0.08)
    scale = scale.astype(np.float32)
    x = (x - mean) * scale
    noise = np.random.default_rng(seed).normal
    shapes = (np.zeros(len(columns)), noise(0, 0.3, (len(columns), hidden)), np.zeros(hidden), noise(0, 0.3, hidden))
    weights = [shape.astype(np.float32) for shape in shapes]
    speed, spread = [np.zeros_like(w) for w in weights], [np.zeros_like(w) for w in weights]
    for step in range(1, STEPS + 1):
        scores, levels = forward(weights, x)
        odds = np.exp(scores - np.repeat(np.maximum.reduceat(scores, starts), lengths))
        error = mass * odds / np.repeat(np.add.reduceat(odds, starts), lengths) - y
        back = np.outer(error, weights[3]) * (levels > 0)
        slopes = (x.T @ error, x.T @ back, back.sum(0), levels.T @ error)
        for i, (slope, decay) in enumerate(zip(slopes, (DECAY, 4 * DECAY, 0, 4 * DECAY), strict=True)):
            slope = slope + decay * weights[i]
            speed[i] = 0.9 * speed[i] + 0.1 * slope
            spread[i] = 0.99 * spread[i] + 0.01 * slope**2
            pace = 0.08 * (1.02 - step / STEPS)
            weights[i] -= pace * speed[i] / (1 - 0.9**step) / (np.sqrt(spread[i] / (1 - 0.99**step)) + 1e-8)
    weights[0] *= scale
    weights[1] *= scale[:, None]
    weights[2] -= mean @ weights[1]
    return weights


def measure(kind, found, scores):
    order, y = np.argsort(-scores), found["y"]
    shares = np.exp(scores - scores.max())
    shares /= shares.sum()
    loss = -float(y @ np.log(shares + 1e-9))
    if kind != "chunks":
        return {
            "top1": y[order[0]] > 0,
            "r@5": y[order[:5]].sum(),
            "r@16": y[order[:16]].sum(),
            "all": y.sum(),
            "loss": loss,
            "strong": shares.max() >= ranking.STRONG_CHANCE,
            "strong and right": shares.max() >= ranking.STRONG_CHANCE and y[order[0]] > 0,
        }
    sizes = np.array(found["sizes"]) + 80
    order = np.argsort(-shares / sizes)
    return {"sites in 8 KB": y[order[np.cumsum(sizes[order]) <= 8000]].sum(), "loss": loss}


def stored_form(weights, names):
    linear, inner, bias, outer = (part.astype(float) for part in weights)
    units = [[inner[:, i].tolist(), bias[i], outer[i]] for i in range(len(outer))]
    return {"features": names, "linear": linear.tolist(), "hidden": units}


def averaged(new, old, kept):
    """One wider network whose score is a weighted mean of the two. Units that add nothing are left out."""
    names = list(dict.fromkeys(new["features"] + (old["features"] if kept else [])))

    def widened(values, of):
        by_name = dict(zip(of["features"], values, strict=True))
        return np.array([by_name.get(name, 0.0) for name in names])

    linear = (1 - kept) * widened(new["linear"], new) + kept * widened(old["linear"], old)
    units = [
        [widened(inner, of).round(3).tolist(), round(bias, 3), round(outer * share, 3)]
        for of, share in ((new, 1 - kept), (old, kept))
        for inner, bias, outer in of["hidden"]
        if abs(outer * share) * np.linalg.norm(inner) > 0.02
    ]
    return {"features": names, "linear": linear.round(3).tolist(), "hidden": units}


def write(kind, weights, names, kept=0.0):
    fitted = json.loads(WEIGHTS.read_text())
    fitted[kind] = averaged(stored_form(weights, names), fitted[kind], kept)
    WEIGHTS.write_text(json.dumps(fitted).replace('], "', '],\n"').replace("], [[", "],\n[[") + "\n")


def fit(args):
    stored = [pickle.loads(path.read_bytes()) for path in sorted(Path(args.work).glob("*/.git/features.pickle"))]
    for kind in args.only or ("pool", "files", "chunks"):
        tables = [found for tables in stored for found in tables.get(kind, ())]
        tables = [found for found in tables if found["case"]["repo"] not in args.leave_out]
        names = [name for name in tables[0]["names"] if name not in args.without]
        columns = [tables[0]["names"].index(name) for name in names]
        totals, seen = defaultdict(lambda: defaultdict(float)), defaultdict(set)
        folds = [zlib.crc32(found["case"]["repo"].encode()) % FOLDS for found in tables]
        for fold in range(0 if args.no_score else FOLDS):
            weights = train([t for t, own in zip(tables, folds, strict=True) if own != fold], columns, kind)
            for found in (t for t, own in zip(tables, folds, strict=True) if own == fold):
                seen[found["case"]["group"]].add(found["case"]["id"])
                for name, value in measure(kind, found, forward(weights, found["x"][:, columns])[0]).items():
                    totals[found["case"]["group"]][name] += value
        for group, sums in sorted(totals.items()):
            means = " ".join(f"{name}={value / len(seen[group]):.3f}" for name, value in sums.items())
            print(f"{kind:7} {group:9} n={len(seen[group]):<5} {means}", flush=True)
        if args.write:
            write(kind, train(tables, columns, kind), names, args.keep)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", choices=("extract", "fit"))
    parser.add_argument("--repos")
    parser.add_argument("--work", required=True)
    parser.add_argument("--cases", action="append", default=[])
    parser.add_argument("--mine", type=int, default=120)
    parser.add_argument("--only", action="append", help="a repository to extract, or a model to fit")
    parser.add_argument("--without", action="append", default=[])
    parser.add_argument("--leave-out", action="append", default=[], help="to replay that repository's cases unseen")
    parser.add_argument("--keep", type=float, default=0.0, help="the share of the weights in force in those written")
    parser.add_argument("--no-score", action="store_true")
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    {"extract": extract, "fit": fit}[arguments.step](arguments)
