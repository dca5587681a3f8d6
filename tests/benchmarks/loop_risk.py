"""How often risk review calls a project's own commits high risk.

    python tests/benchmarks/loop_risk.py COMMITS REPOSITORY...

Maintainers do delete tests and change their settings, so this is the rate of interruptions and not of mistakes. Each
finding is printed on stderr.
"""

import subprocess
import sys
import tempfile
from collections import Counter

from agentpack_git.git import history, trees
from agentpack_git.git.repo import discover
from agentpack_git.loop import risk


def main(limit: int, sources: list[str]) -> None:
    codes, flagged, total = Counter(), 0, 0
    for source in sources:
        with tempfile.TemporaryDirectory() as clone:
            subprocess.run(["git", "clone", "-q", "--shared", "--no-checkout", source, clone], check=True)
            repo = discover(clone)
            for commit in history.recent(repo, "HEAD", limit):
                paths = trees.differing(repo, f"{commit}^", commit)
                high = [f for f in risk.review(repo, f"{commit}^", commit, paths, ()) if f.level == risk.HIGH]
                codes.update({finding.code for finding in high})
                flagged, total = flagged + bool(high), total + 1
                for finding in high:
                    print(commit[:10], finding.path, finding.message, file=sys.stderr)
    print(f"{flagged} of {total} commits are high risk: {dict(codes.most_common())}")


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
