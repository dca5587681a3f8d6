"""Where each thing is kept. `docs/formats.md` says what is in it, and a test holds the two together.

A name that ends with a slash is a folder, or a namespace of refs. A `*` stands for an id or a number.
"""

from __future__ import annotations

TYPE_CHECKING = False  # The agents' hooks need these names, and have no time for imports.
if TYPE_CHECKING:
    from pathlib import Path
    from typing import Protocol

    class Repo(Protocol):
        """The folders of a `git.repo.Repo`. That module needs these names, so this one cannot import it."""

        @property
        def git_dir(self) -> Path: ...
        @property
        def common_dir(self) -> Path: ...
        @property
        def objects_dir(self) -> Path: ...


# In the work tree. The names after this one are inside it, and are opened through `State`.
STATE = ".agentpack"
SELF_IGNORE = ".gitignore"
PRETTIER_SETTINGS = ".prettierrc.json5"
BIOME_SETTINGS = "biome.json"
MARKDOWNLINT_SETTINGS = ".markdownlint.json"
EDITOR_SETTINGS = ".editorconfig"
LOCKS = "locks/"
CONTEXT = "context.md"
COMPACT_CONTEXT = "context.compact.md"
PACK_REGISTRY = "pack-registry.json"
TASK_MIRROR = "task.md"
TASKS = "tasks/"
MIRRORED_TASK = "tasks/mirrored"
SESSIONS = "sessions/"
CONVERSATIONS = "conversations/"
EVENTS = "events.jsonl"
CHECKS = "checks.jsonl"
LOGS = "logs/"
HOOKS_LOG = "logs/hooks.log"
HOOK_MARKS = "hooks.json"
LATEST_LESSONS = "latest-lessons.json"
DASHBOARD = "dashboard.html"
AIDER_HISTORY = "aider-*-history.md"
PROGRESS = "progress.md"
RUNNER_PROMPT = "loop_runner_prompt.md"
DIAGNOSIS = "loop_diagnosis.md"
HANDOFF = "loop_handoff.md"
ACCEPTANCE = "loop_acceptance.md"
RISK_REVIEW = "loop_risk_review.md"
PATCHES = "loop_rollback/"
LOOP_EVENTS = "loop_events.jsonl"
LOOP_FAILURES = "loop_failures.jsonl"
LOOP_METRICS = "loop_metrics.jsonl"
WAITING_LOOPS = "loop_notes/waiting/"
WITHDRAWN_LOOPS = "loop_notes/withdrawn/"
# These three stand in for the git directory while it is read-only.
WAITING_NOTES = "waiting-notes.jsonl"
WAITING_QUOTA = "quota-waiting.jsonl"
LOCAL_CACHE = "cache/"

# In the git directory that all work trees share.
SHARED = "agentpack/"
TURNS = "agentpack/turns/"
CACHES = "agentpack/cache-*.sqlite"
QUOTA = "agentpack/quota.jsonl"
QUOTA_LOCK = "agentpack/quota.lock"
PUBLISHED = "agentpack/published-*"
PACKFILES = "agentpack/packfiles"
SNAPSHOT_OBJECTS = "agentpack/objects/"
HELD_TREES = "agentpack/held/"
SPARES = "agentpack-spares/"
SHIMS = "agentpack-hooks/"
"""Not in `SHARED`, which people take for a cache and delete."""
INSTALL_JOURNAL = "agentpack-hooks/journal.jsonl"
KEPT_HOOKS = "hooks.agentpack-kept/"
"""Beside the hooks folder, so that a hook that is set aside keeps its name, and its relative links their meaning."""

# In each work tree's own git directory.
QUEUE = "agentpack-queue/"
LOOP = "agentpack/loop/"

# Inside `LOOP`, which has `LOCKS` too.
JOURNALS = "journals/"
SNAPSHOTS = "snapshots/"
COPIES = "copies/"
HASHES = "hashes"
EVIDENCE = "evidence.jsonl"
BYPRODUCTS = "byproducts.json"
ALLOWED_RISKS = "allowed.jsonl"
KILLED = "killed"
KILLED_INDEX = "killed-index"
SCRATCH = "tmp-*/"

# Refs.
SNAPSHOT_REFS = "refs/agentpack/"
"""Where version 0.1 held its snapshots. They are moved out when they are found."""
NOTES = "refs/notes/agentpack/"
FETCHED_NOTES = "refs/agentpack-remotes/"


def shared(repo: Repo, name: str, id: object = "") -> Path:
    """The path of one of the names in the shared git directory, with `id` for its `*`."""
    return repo.common_dir / name.replace("*", str(id))


def can_write_git(repo: Repo) -> bool:
    """Whether objects, refs and our own files can go into the git directory. Some agents' sandboxes forbid it."""
    from agentpack_git import files

    folders = (repo.git_dir, repo.common_dir, repo.objects_dir, repo.common_dir / "refs", repo.git_dir / SHARED)
    return files.is_writable(*folders)
