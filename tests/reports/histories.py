"""Repositories with a past, for reports to describe."""

import json
import random
import time

from agentpack_git.api import memory, output, packs, skills
from agentpack_git.git.repo import discover
from agentpack_git.memory import ledger
from agentpack_git.store.records.pack import Outcome

import calls
import talks

MARKUP = "<img src=x onerror=alert(1)>\"'<b id=injected>"
"""Also a file's name, so it has no slash."""
SCRIPT = "</title></pre></style><script>document.title='injected'</script>"
FILES = {
    "shop/invoice.py": 'def invoice_total(lines):\n    """Round the invoice total."""\n    return int(sum(lines))\n',
    "shop/login.py": "def login(user, password):\n    return user.check(password)\n",
    "core/zq.py": "def quantum():\n    return 100\n",
}


def write_events(repo, entries):
    repo.write({".agentpack/.gitignore": "*\n"})
    with (repo.root / ".agentpack/events.jsonl").open("a") as log:
        log.writelines(json.dumps({"v": 1, "time": time.time(), "seconds": 0.25} | entry) + "\n" for entry in entries)


def note_outcomes(repo, outcomes):
    """A commit for each, as the hook would have noted it."""
    commit = "commit refs/heads/main\ncommitter Test <test@example.com> {} +0000\ndata 4\nWork\n"
    stream = "".join(
        commit.format(1_700_000_000 + n) + "from refs/heads/main^0\n" * (not n) for n in range(len(outcomes))
    )
    repo.git("fast-import", "--quiet", stdin=stream)
    commits = repo.git("rev-list", "--reverse", f"-{len(outcomes)}", "HEAD").split()
    lines = {commit: [ledger.encode(one)] for commit, one in zip(commits, outcomes, strict=True)}
    ledger.write(discover(repo.root), ledger.PACKS, lines)


def marked_up(repo):
    """Real work in which a task, a path, a lesson, feedback, a command and its log all hold HTML."""
    name = f"shop/{MARKUP}.py"
    repo.commit("Start", FILES | {name: "def invoice_rounding():\n    return 1\n"})
    repo.commit(
        f"Round totals\n\nLesson: totals need {SCRIPT} rounding {MARKUP}",
        {name: "def invoice_rounding():\n    return 2\n"},
    )
    lesson = calls.learn("HEAD~1", cwd=repo.root).lessons[0]
    memory.lesson_feedback(True, lesson.id, note=f"worked {MARKUP}", cwd=repo.root)
    task = f"invoice rounding {MARKUP} {SCRIPT} {'long' * 20}"
    check = f'test "$(grep -c step shop/invoice.py)" = 2 || {{ echo "error: {SCRIPT}"; exit 1; }}'
    calls.run_loop(task, runner="echo step = 1 >> shop/invoice.py", verify=[check], cwd=repo.root)
    packs.retrieve(name, cwd=repo.root)
    output.compress_output(f"error: {SCRIPT}\n", cwd=repo.root)
    talk = talks.Claude(repo.root, branch=MARKUP).user("Round").read(name).read(name).read("shop/invoice.py")
    talk.context = 150_000
    talk.read("shop/invoice.py").agent("Done.").user("Go on")
    for _ in range(9):
        talk.run("make")
    talk.write({"type": "cost-state", "totalCostUSD": 1.5})
    skills.quota_record(120_000, cwd=repo.root)
    note_outcomes(repo, [Outcome(id="p", task=task, task_id="t", held=("a.py",), missed=(name,), time=time.time())])


def busy(repo, events=10_000, commits=300):
    """Invented activity over the last ninety days."""
    dice, start, span = random.Random(7), time.time() - 90 * 86_400, 89 * 86_400
    entries = []
    for number in range(events):
        size, task = dice.randint(200, 7900), f"task{number // 12}"
        kinds = (
            {"event": "pack", "id": f"p{number}", "task": task, "tokens": 7900, "files": 9},
            {"event": "pack", "id": f"p{number}", "task": task, "tokens": 7900, "occasion": "refresh"},
            {"event": "retrieve", "task": task, "tokens": size // 3, "blocks": [{"path": "shop/invoice.py"}]},
            {"event": "run", "kind": "pytest", "status": 1, "tokens": size // 9, "raw_tokens": size},
        )
        entries.append(dice.choice(kinds) | {"time": start + span * (number / events) ** 0.8})
    write_events(repo, entries)
    outcomes = []
    for number in range(commits):
        edited = [f"shop/module_{dice.randint(1, 99)}_{n}.py" for n in range(dice.randint(1, 4))]
        held = tuple(path for path in edited if dice.random() < 0.75)
        outcomes.append(
            Outcome(
                id=f"p{number}",
                task=f"Fix rounding case {number} in the invoice totals",
                task_id=f"task{number}",
                held=held,
                missed=tuple(path for path in edited if path not in held),
                retrieved=held[:1] if dice.random() < 0.3 else (),
                time=start + span * number / commits,
            )
        )
    note_outcomes(repo, outcomes)
