"""Cases for fitting and scoring: a task's text, the commit before the change, and the lines that were then edited.

cases.py REPOS COUNT OWNER/NAME...    # prints up to COUNT changes to code from each history, as JSON Lines
"""

import json
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from agentpack_git.index import kinds

_TRAILER = re.compile(r"(?im)^(?:[a-z-]+-by|change-id|fixes|closes|refs?)\b.*$")
ROUTINE = re.compile(r"(?i)^(?:merge|revert|release|v?\d+\.\d+)|dependabot|pre-commit|update dependenc|bump .* from ")


def git(folder, *args):
    return subprocess.run(["git", *args], cwd=folder, capture_output=True, check=True).stdout.decode(errors="replace")


def scratch_clone(repos, name, work):
    """A repository with no files that borrows the objects of `repos/OWNER+NAME`; it holds the cache."""
    source = Path(repos) / name.replace("/", "+")
    source = source / "repo" if (source / "repo").is_dir() else source
    clone = Path(work) / name.replace("/", "+")
    if not clone.exists():
        git(".", "clone", "-q", "--shared", "--no-checkout", str(source), str(clone))
    return clone


def given(path, group):
    return [json.loads(line) | {"group": group} for line in Path(path).read_text().splitlines()]


def mined(clone, name, count, taken):
    """Cases from a repository's own history, oldest first. `taken` holds the base commits of the given cases.

    A commit with a long message stands in for a bug report, whose answer is the source files alone. The others give
    their subject, and count every file that they changed, so that docs and settings win when they should.
    """
    log = git(clone, "log", "--no-merges", f"-{count * 12}", "--format=%H %P%x01%B%x00", "HEAD")
    commits = [entry.strip().split("\x01") for entry in log.split("\0") if entry.strip()]
    order = list(range(len(commits)))
    random.Random(name).shuffle(order)
    found, room = {}, {"messages": count // 3, "subjects": count - count // 3}
    for age in order:
        (commit, *parents), message = commits[age][0].split(), commits[age][1]
        subject, _, body = message.partition("\n")
        subject, body = re.sub(r"\s*\(#\d+\)", "", subject).strip(), _TRAILER.sub("", body).strip()
        if not parents or parents[0] in taken or len(subject.split()) < 3 or ROUTINE.search(subject):
            continue
        group = "messages" if len(body) > 250 and room["messages"] else "subjects"
        if not room[group]:
            continue
        edits = edits_of(clone, parents[0], commit)
        if group == "messages":
            edits = {path: sites for path, sites in edits.items() if kinds.by_path(path) == kinds.SOURCE}
        elif any(kinds.is_code(path) for path in edits):
            edits = {path: sites for path, sites in edits.items() if kinds.is_code(path)}
        if 1 <= len(edits) <= 6:
            room[group] -= 1
            task = f"{subject}\n{body}" if group == "messages" else subject
            code = any(map(kinds.is_code, edits))
            found[age] = {"id": commit[:12], "repo": name, "base": parents[0], "task": task, "edits": edits}
            found[age]["group"] = group if code else "not code"
    return [found[age] for age in sorted(found, reverse=True)]


def edits_of(clone, parent, commit):
    try:
        patch = git(clone, "diff-tree", "-r", "-p", "-U0", "--no-renames", "--diff-filter=M", parent, commit)
    except subprocess.CalledProcessError:  # A copy of the repository may lack large blobs.
        return {}
    edits, path = {}, None
    for line in patch.split("\n"):
        if line.startswith("diff --git "):
            path = line.rpartition(" b/")[2]
        elif line.startswith("@@ -") and kinds.by_path(path) not in (*kinds.LAST, kinds.CHANGELOG):
            edits.setdefault(path, []).append(max(int(re.match(r"@@ -(\d+)", line)[1]), 1))
    return edits


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for repository in sys.argv[3:]:
            for case in mined(scratch_clone(sys.argv[1], repository, scratch), repository, int(sys.argv[2]), ()):
                if case["group"] != "not code":
                    print(json.dumps(case))
