"""What `work` does with a task and its flags: save it, show the plan or run it. A task remembers its flags."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from agentpack_git import config, process, system, tasks, trust
from agentpack_git.agents import table
from agentpack_git.agents.headless import Runner
from agentpack_git.checks import configured
from agentpack_git.checks.configured import Checks, as_code
from agentpack_git.config import Settings
from agentpack_git.errors import AgentpackError, NoTaskError, UsageError
from agentpack_git.git.repo import Repo
from agentpack_git.loop import documents, gate, journals, recovery, timeline
from agentpack_git.loop.endings import LoopResult
from agentpack_git.loop.journals import Journal
from agentpack_git.loop.timeline import Listener
from agentpack_git.progress import Progress
from agentpack_git.redact import redact
from agentpack_git.store import places
from agentpack_git.store.records.pack import PackRecord
from agentpack_git.store.records.task import TaskRecord
from agentpack_git.store.state import State
from agentpack_git.text import one_line

_LONGEST_TIMEOUT = 1e9
"""Seconds. It stands in for `--timeout inf`, since JSON has no infinity."""


@dataclass(frozen=True)
class Flags:
    runner: str | None = None
    adapter: str | None = None
    verify: Sequence[str] = ()
    acceptance: Sequence[str] = ()
    timeout: float | None = None
    mode: str | None = None
    reset: bool = False

    def __post_init__(self) -> None:
        if self.timeout is not None and not self.timeout > 0:
            raise UsageError("the timeout must be above 0", "give a larger one, or leave it out")
        check_commands("--runner", [] if self.runner is None else [self.runner])
        check_commands("--verify", self.verify)
        if self.adapter is not None:
            table.runner(self.adapter, "give any command with `--runner`")

    def journal_of(self, repo: Repo, task: TaskRecord) -> Journal:
        journal = journals.of_task(repo, task)
        if self.runner or self.adapter:
            journal = replace(journal, runner=self.runner or "", adapter=(self.adapter or "").lower())
        if self.reset:
            journal = replace(journal, window=(), used=0)
        criteria = tuple(filter(None, (one_line(redact(text), 1000) for text in self.acceptance)))
        return replace(
            journal,
            timeout=min(self.timeout or journal.timeout, _LONGEST_TIMEOUT),
            mode=self.mode or journal.mode,
            verify=tuple(dict.fromkeys(command.strip() for command in self.verify)) or journal.verify,
            acceptance=criteria or journal.acceptance,
        )


@dataclass(frozen=True)
class ReadyTask:
    task: TaskRecord
    checks: tuple[str, ...]
    acceptance: tuple[str, ...]
    pack: PackRecord | None = None
    """The task's pack, or None after a dry run."""
    runner: str = ""
    prompt: str = ""
    """The command line and the prompt that a run would begin with. Only `plan` gives them."""


def check_commands(flag: str, commands: Sequence[str]) -> None:
    # The shell would take an empty line, as from an unset variable, for a success.
    if any(not command.strip() or "\0" in command for command in commands):
        raise UsageError(f"{flag} needs a command", f"give one in quotes: `{flag} 'COMMAND'`")


def prepare(repo: Repo, text: str | None, flags: Flags, listen: Listener, progress: Progress) -> ReadyTask:
    from agentpack_git.pack import packing

    settings, task, warn = config.load(repo), _task(repo, text), timeline.teller(listen, "warning")
    settings.budget(None, flags.mode)
    # A mode alone only sizes a pack, which needs no journal and no writable git directory.
    if flags == Flags(mode=flags.mode):
        recovery.notice(repo, listen)
        tasks.store(State(repo.root), task)  # A pack alone would not save a task that is worded as a question.
    else:
        with recovery.taking_over(repo, listen):
            journals.save(repo, flags.journal_of(repo, tasks.store(State(repo.root), task)))
    pack = packing.make(repo, task.text, mode=flags.mode, progress=progress)
    for warning in pack.warnings:
        warn(warning)
    journal = journals.of_task(repo, pack.task or task)
    commands = gate.commands_for(repo, _checks(settings, journal), (), warn)
    return ReadyTask(pack.task or task, tuple(map(redact, commands)), journal.acceptance, pack.record)


def plan(repo: Repo, text: str | None, flags: Flags, listen: Listener) -> ReadyTask:
    settings, state, task = config.load(repo), State(repo.root), _task(repo, text)
    journal, line = flags.journal_of(repo, task), ""
    commands = gate.commands_for(repo, _checks(settings, journal), (), timeline.teller(listen, "warning"))
    if journal.runner or journal.adapter or settings.runner:
        runner = _runner(repo, settings, journal)
        command = runner.command_for(repo.root, state.path(places.RUNNER_PROMPT), state.path(places.CONTEXT), commands)
        line = redact(process.command_line(command))
    first_prompt = documents.runner_prompt(journal, commands, settings.history_window)
    return ReadyTask(task, tuple(map(redact, commands)), journal.acceptance, None, line, first_prompt)


def run(repo: Repo, text: str | None, flags: Flags, max_iterations: int | None, listen: Listener) -> LoopResult:
    from agentpack_git.loop import driver

    if max_iterations is not None and max_iterations < 1:
        raise UsageError("the iteration limit must be above 0", "give a larger one, or leave it out")
    settings, task, warn = config.load(repo), _task(repo, text), timeline.teller(listen, "warning")
    settings.budget(None, flags.mode)
    if system.IS_WINDOWS:
        raise AgentpackError(
            "the loop does not run on Windows, where a runner could go on editing files after the loop was killed",
            "run it in WSL, or start the agent yourself and then run `git agentpack finish`",
        )
    with recovery.taking_over(repo, listen):
        # A refusal must come before the saved task is replaced.
        runner = _runner(repo, settings, flags.journal_of(repo, task))
        task = tasks.store(State(repo.root), task)
        tasks.update(State(repo.root), task, lambda task: replace(task, finished=False))
        journal = flags.journal_of(repo, task)
        checks = _checks(settings, journal)
        for warning in settings.warnings:
            warn(warning)
        if not gate.commands_for(repo, checks, (), warn):
            warn("no check is set, so the runner gets one try")
        return driver.run(repo, journal, driver.RunPlan(task, runner, checks, max_iterations, settings), listen)


def _task(repo: Repo, text: str | None) -> TaskRecord:
    """The saved task if it has this text, else a new one that is not saved yet."""
    if text is None and (saved := tasks.current(repo)):
        return saved
    if text is None or not tasks.clean(text):
        hint = 'name one: `git agentpack work "fix the login timeout"`'
        raise NoTaskError("no task was given, and none is saved", hint)
    return tasks.named(repo, text)


def _checks(settings: Settings, journal: Journal) -> Checks:
    """The checks of a run. If it has a `--verify`, those of the settings are left to `finish`."""
    if journal.verify:
        return Checks(journal.verify)
    return configured.of_settings(settings) + (journal.guarded.checks if journal.guarded else Checks())


def _runner(repo: Repo, settings: Settings, journal: Journal) -> Runner:
    line = journal.runner or ("" if journal.adapter else settings.runner)
    if line in table.RUNNERS and journal.adapter in ("", line):
        return Runner(adapter=line)
    if not line and not journal.adapter:
        raise UsageError("no runner is set", f"add `--runner-adapter {'|'.join(table.RUNNERS)}` or `--runner COMMAND`")
    if line and not journal.runner and trust.untrusted(repo, settings, "runner"):
        message = f"the runner in agentpack.yml is not trusted: {as_code(line)}"
        raise AgentpackError(message, "read it, then run `git agentpack trust`")
    return Runner(line, journal.adapter)
