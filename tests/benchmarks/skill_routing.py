"""How often the right skill is among the first three cards, for the requests in `skill_requests.tsv`.

    python tests/benchmarks/skill_routing.py [--misses HALF] FOLDER...

The folders are checkouts of anthropics/skills, obra/superpowers and openai/skills. Their skills are installed together
as loose skills; any further folder adds skills that compete.
"""

import argparse
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from agentpack_git.api.skills import compile_prompt, skill_list


def install(root: Path, sources: list[Path]) -> None:
    subprocess.run(["git", "init", "-q", root], check=True)
    for file in (file for source in sources for file in sorted(source.rglob("SKILL.md"))):
        folder = root / ".agents/skills" / file.parent.name
        if not folder.exists() and folder.name != "template":
            folder.mkdir(parents=True)
            shutil.copy(file, folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--misses", choices=["tune", "held-out"], help="list that half's misses")
    parser.add_argument("--only", choices=["tune", "held-out"], help="measure one half")
    arguments = parser.parse_args()
    lines = Path(__file__).with_name("skill_requests.tsv").read_text(encoding="utf-8").splitlines()
    requests = [line.split("\t") for line in lines if not line.startswith("#")]
    with tempfile.TemporaryDirectory() as scratch:
        install(Path(scratch), arguments.folders)
        print(len(skill_list(cwd=scratch).skills), "skills")
        for half in [arguments.only] if arguments.only else ["tune", "held-out"]:
            first = three = total = 0
            for _, right, request in (row for row in requests if row[0] == half):
                cards = re.findall(r"(?m)^- ([\w-]+): ", compile_prompt(request, cwd=scratch).text)[:3]
                first, three, total = first + (cards[0] == right), three + (right in cards), total + 1
                if right not in cards and half == arguments.misses:
                    print(f"  {right}: {request} -> {', '.join(cards)}")
            print(f"{half}: {three} of {total} in the first three ({three / total:.1%}), {first} first")


if __name__ == "__main__":
    main()
