"""What the commands do, called in this process on the repository at `cwd`. That is much quicker than starting each."""

from pathlib import Path

from agentpack_git import tasks
from agentpack_git.checks.configured import set_trust
from agentpack_git.git.repo import discover
from agentpack_git.impact.analysis import of_work
from agentpack_git.install.doctor import diagnose
from agentpack_git.learning import on_demand
from agentpack_git.loop import recovery, run_plan, run_records
from agentpack_git.loop import wrap as wrapping
from agentpack_git.loop.timeline import unheard
from agentpack_git.memory import feedback, recall, remembering, sharing
from agentpack_git.memory import why as reasons
from agentpack_git.progress import silent
from agentpack_git.reports import benchmark as replaying
from agentpack_git.reports import stats as figures
from agentpack_git.reports.dashboard import page
from agentpack_git.store.state import State


def _several(texts):
    return (texts,) if isinstance(texts, str) else tuple(texts)


def _flags(runner=None, adapter=None, verify=(), acceptance=(), timeout=None, mode=None, reset=False):
    return run_plan.Flags(runner, adapter, _several(verify), _several(acceptance), timeout, mode, reset)


def work(task=None, *, cwd=None, listen=unheard, **flags):
    return run_plan.prepare(discover(cwd), task, _flags(**flags), listen, silent)


def plan_loop(task=None, *, cwd=None, listen=unheard, **flags):
    return run_plan.plan(discover(cwd), task, _flags(**flags), listen)


def run_loop(task=None, *, max_iterations=None, cwd=None, listen=unheard, **flags):
    return run_plan.run(discover(cwd), task, _flags(**flags), max_iterations, listen)


def loop_metrics(*, cwd=None):
    recovery.notice(repo := discover(cwd), unheard)
    return run_records.metrics(State(repo.root))


def wrap(agent=None, args=(), *, task=None, mode=None, starting=True, cwd=None):
    return wrapping.prepare(discover(cwd), agent, args, task=task, mode=mode, starting=starting, progress=silent)


def learn(since=None, *, cwd=None):
    return on_demand.learn(discover(cwd), since, silent)


def remember(text, about=(), *, replaces=None, cwd=None):
    return remembering.remember(discover(cwd), text, _several(about), Path(cwd or ".").resolve(), replaces)


def why(target, *, limit=None, cwd=None):
    return reasons.why(discover(cwd), target, Path(cwd or ".").resolve(), limit)


def forget(id, *, cwd=None):
    return feedback.forget(discover(cwd), id)


def prune_memory(*, cwd=None):
    return feedback.prune(discover(cwd))


def show(revision="HEAD", *, cwd=None):
    repo = discover(cwd)
    return recall.on_commit(repo, repo.resolve(revision))


def outcomes(*, cwd=None):
    return recall.outcomes(discover(cwd))


def sync(remote=None, *, yes=False, cwd=None, **options):
    return sharing.sync(discover(cwd), remote, yes if callable(yes) else lambda _: yes, **options)


def impact(since=None, *, cwd=None):
    return of_work(discover(cwd), since, silent)


def current_task(*, cwd=None):
    return tasks.choose(discover(cwd), None).task


def set_task(text, *, cwd=None):
    repo = discover(cwd)
    return tasks.store(State(repo.root), tasks.named(repo, text))


def clear_task(*, cwd=None):
    task = tasks.current(repo := discover(cwd))
    tasks.clear(State(repo.root), repo.branch())
    return task


def trust(*, revoke=False, dry_run=False, cwd=None):
    return set_trust(discover(cwd), revoke=revoke, dry_run=dry_run)


def doctor(*, cwd=None):
    return diagnose(cwd)


def stats(*, cwd=None):
    return figures.summarise(figures.gather(discover(cwd)))


def perf(history=10, *, cwd=None):
    return figures.perf(figures.gather(discover(cwd)), history)


def dashboard(output=None, *, write=True, cwd=None):
    return page.dashboard(discover(cwd), output and Path(cwd or ".", output), write=write)


def benchmark(commits=30, *, budget=None, cwd=None):
    return replaying.replay(discover(cwd), commits, budget, silent)
