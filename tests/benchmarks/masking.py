"""List the lines of repositories that masking changes, and a sample of likely ones that it leaves, for labelling.

python tests/benchmarks/masking.py GIT_DIRECTORY...
"""

import random
import re
import subprocess
import sys

from agentpack_git.index import kinds
from agentpack_git.redact import is_credential_file, redact

MENTIONS = "pass(w|phr)|passwd|pwd|secret|token|api.?key|auth|credential|login|://[^ /]*:[^ /]*@"
GIVEN_A_LITERAL = (
    r"(?i)(pass(w|ph)|pwd|secret|auth\b|token|credential|login|api.?key)"
    r"""\w*['"\]]*\s*[=:(,>]+.{0,30}['"][^'" ]{6,}['"]"""
)


def mentions(repository):
    found = subprocess.run(["git", "-C", repository, "grep", "-zInEi", MENTIONS, "HEAD"], capture_output=True).stdout
    for name, line in re.findall(r"(?m)^HEAD:(.*?)\0\d+\0(.{0,399})$", found.decode(errors="replace")):
        if not is_credential_file(name) and kinds.role(name) not in kinds.LAST:
            yield line.strip()


def main():
    lines = sorted({line for repository in sys.argv[1:] for line in mentions(repository)})
    masked = [line for line in lines if redact(line) != line]
    left = [line for line in lines if re.search(GIVEN_A_LITERAL, line) and line not in masked]
    print(f"{len(masked)} of {len(lines)} distinct lines are masked:", *masked, sep="\n")
    print(f"A sample of {len(left)} that are not:", *random.Random(1).sample(left, min(len(left), 150)), sep="\n")


if __name__ == "__main__":
    main()
