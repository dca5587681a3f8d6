# What the shims of git agentpack share. They are on the path of every commit, so Python is never waited for:
# a shim writes down what Git knows now, and a detached worker does the rest.

case ${AGENTPACK_HOOKS-} in 0 | off | false | no) exit 0 ;; esac

. "${0%/*}/python.sh"
hook=${0##*/}
log=.agentpack/logs/hooks.log
newline='
'

# Sets git_dir, head, ref and rebase, which is the folder of a rebase under way.
locate() {
    facts=$(git rev-parse --absolute-git-dir HEAD --symbolic-full-name HEAD -- 2>/dev/null) || exit 0
    facts=${facts%"$newline--"}
    ref=${facts##*"$newline"}
    facts=${facts%"$newline"*}
    head=${facts##*"$newline"}
    git_dir=${facts%"$newline"*}
    rebase=
    for folder in "$git_dir/rebase-merge" "$git_dir/rebase-apply"; do
        [ ! -d "$folder" ] || rebase=$folder
    done
}

# Sets reflog to the subject of HEAD's last move.
read_reflog() {
    reflog=$(git log --walk-reflogs -1 --no-show-signature --format=%gs HEAD -- 2>/dev/null)
}

# Usage: enqueue ENDING ACTION ARGUMENTS. A shim that has more to say defines `details`.
enqueue() {
    queue=$git_dir/agentpack-queue
    job=$queue/$hook-$head-$$
    if [ ! -x "$python" ]; then
        (open_log && complain "cannot run $python; run \`git agentpack init\` again")
        exit 0
    fi
    {
        [ -d "$queue" ] || mkdir -p "$queue"
        {
            printf '%s\n' "v 1" "hook $hook" "arguments $3" "head $head" "ref $ref" "action $2"
            details
            # A repository can commit links here, and one to a device would never end.
            for task in .agentpack/tasks/*.json; do
                [ ! -f "$task" ] || [ -L "$task" ] || cat "$task"
            done
            :
        } >"$job.part" && keep_spare && mv "$job.part" "$job.$1"
    } 2>/dev/null || (open_log && complain "cannot write to $queue")
}

details() { :; }

# A linked work tree may be removed, with its queue, before the worker has started. So the job, and the files that the
# worker reads, are also copied to the shared git directory. A failure here costs only the copy.
keep_spare() {
    [ -f "$git_dir/commondir" ] && [ ! -L .agentpack ] || return 0
    export AGENTPACK_COMMON_DIR="${git_dir%/worktrees/*}"
    spare=$AGENTPACK_COMMON_DIR/agentpack-spares/${job##*/}.${git_dir##*/}/.agentpack
    mkdir -p "$spare" && cp -pPR .agentignore .agentpack/tasks .agentpack/task.md .agentpack/loop_notes \
        .agentpack/checks.jsonl .agentpack/events.jsonl .agentpack/hooks.json .agentpack/waiting-notes.jsonl \
        "$job.part" "$spare"
    return 0
}

# -P keeps the repository's own files off Python's path.
work() {
    if [ "${AGENTPACK_HOOKS-}" = wait ]; then
        (open_log; exec "$python" -P -m agentpack_git.hook_entry drain) </dev/null >/dev/null 2>&1
    elif ! { read -r worker <"$queue/worker" && kill -0 "$worker"; } 2>/dev/null; then
        # The log is opened before we return: afterwards, the work tree may be on its way out.
        (trap '' HUP; open_log; "$python" -P -m agentpack_git.hook_entry detached &) </dev/null >/dev/null 2>&1
    fi
    exit 0
}

# Sends stderr to the log, unless a link stands in the way.
open_log() {
    exec 2>/dev/null
    [ ! -L .agentpack ] && [ ! -L .agentpack/logs ] && [ ! -L "$log" ] && [ ! -L .agentpack/.gitignore ] || return
    [ -d .agentpack/logs ] || mkdir -p .agentpack/logs || return
    [ -e .agentpack/.gitignore ] || echo '*' >.agentpack/.gitignore
    true >>"$log" && exec 2>>"$log"
}

complain() {
    printf '%s %s: %s\n' "$(date -u +%Y-%m-%dT%H:%M:%SZ)" "$hook" "$1" >&2
}
