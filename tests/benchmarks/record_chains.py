"""Chains of calls that really ran in a Go or TypeScript project, as cases for `trace`.

    record_chains.py REPOSITORY OWNER/NAME [--cases 40] -- TEST COMMAND > chains.jsonl

In a scratch clone beside the repository, every function of the source is made to note the stack when it is first
reached by a new way. The command, such as `go test -vet=off ./...`, then runs there. A chain has four to seven named
functions, and no shorter one ran between its ends. A function without a name counts as the definition around it.
"""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from itertools import pairwise
from pathlib import Path

from pack_speed import git
from tree_sitter_language_pack import get_parser

from agentpack_git.code.outline import outline
from agentpack_git.index import kinds

GO = """
package %s
import ("fmt"; "os"; "runtime"; "sync")
var stacksSeen sync.Map
func noteStack() {
    var stack [9]uintptr
    size := runtime.Callers(2, stack[:])
    if _, seen := stacksSeen.LoadOrStore(stack, true); seen { return }
    text, frames := "", runtime.CallersFrames(append([]uintptr{}, stack[:size]...))
    for frame, more := frames.Next(); more; frame, more = frames.Next() {
        text += fmt.Sprintf("%%s:%%d ", frame.File, frame.Line)
    }
    file, _ := os.OpenFile(os.Getenv("STACKS"), os.O_APPEND|os.O_WRONLY, 0)
    file.WriteString(text + "\\n")
    file.Close()
}
"""
# A function tells its own place, since the lines of a frame are those of the compiled code.
NODE = """
const places = new Map(), seen = new Set();
globalThis.noteStack = function noteStack(place) {
  const { prepareStackTrace, stackTraceLimit } = Error, holder = {};
  Object.assign(Error, { prepareStackTrace: (_, frames) => frames, stackTraceLimit: 9 });
  Error.captureStackTrace(holder, noteStack);
  const keys = holder.stack.map(f => [f.getFileName(), f.getEnclosingLineNumber(), f.getEnclosingColumnNumber()] + "");
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  places.set(keys[0], place);
  const text = keys.map(key => places.get(key) ?? key).join(" ");
  if (seen.size < seen.add(text).size) require("fs").appendFileSync(process.env.STACKS, text + "\\n");
};
"""
FUNCTIONS = re.compile("(function|method)_(declaration|definition|expression)|func_literal|arrow_function")


def instrument(path):
    """No line moves. Returns the name of the function on each line."""
    text, is_go = path.read_bytes(), path.suffix == ".go"
    nodes, inserts = [get_parser("go" if is_go else "typescript").parse(text).root_node], []
    for node in nodes:
        nodes += node.children
        if FUNCTIONS.fullmatch(node.type) and (body := node.child_by_field_name("body")):
            call = "noteStack()" if is_go else f"globalThis.noteStack('{path}:{body.start_point[0] + 1}')"
            is_block = body.type.endswith("block")
            inserts += [(body.start_byte + 1, f"{call};")] if is_block else [(body.start_byte, f"({call}, ")]
            inserts += [] if is_block else [(body.end_byte, ")")]
    definitions = outline(path.name, text.decode()).definitions
    for offset, insert in sorted(inserts, reverse=True):
        text = text[:offset] + insert.encode() + text[offset:]
    path.write_bytes(text)
    if is_go and b"//go:build ignore" not in text:
        path.with_name("note_stack.go").write_text(GO % re.search(r"(?m)^package (\w+)", text.decode())[1])
    return {line: one.name for one in definitions for line in range(one.line, one.end + 1)}


def runs_of_names(stack, names):
    """From caller to callee, without loops. A test's frame ends a run, and a library's is passed over."""
    run = []
    for frame in reversed(stack.split()):
        if re.search(r"_test\.go|\.(spec|test)\.ts|__tests__", frame):
            run = []
        elif name := names.get(frame):
            run = [*run[: run.index(name)], name] if name in run else [*run, name]
    return tuple(run)


def chosen(runs, cases):
    callees = defaultdict(set)
    for run in runs:
        for caller, callee in pairwise(run):
            callees[caller].add(callee)
    chains = sorted({run[-size:] for run in runs for size in range(4, 8) if len(run) >= size})
    random.Random(0).shuffle(chains)
    ends = Counter()
    for chain in chains:
        near = {chain[0]}
        for _ in chain[2:]:
            near = near.union(*(callees[name] for name in near))
        if chain[-1] not in near and ends[chain[0]] < 3 and not ends[chain[-1]] and ends.total() < 2 * cases:
            ends.update((chain[0], chain[-1]))
            yield chain


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repository", type=Path)
    parser.add_argument("name")
    parser.add_argument("--cases", type=int, default=40)
    parser.add_argument("command", nargs="+")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=args.repository.resolve().parent) as scratch:
        git(scratch, "clone", "-q", "--shared", str(args.repository.resolve()), "clone")
        clone, stacks, preload = (Path(scratch, name) for name in ("clone", "stacks", "note_stack.cjs"))
        names = {}
        for path in git(clone, "ls-files", "*.go", "*.ts").splitlines():
            if kinds.role(path) == kinds.SOURCE:
                lines = instrument(clone / path).items()
                names |= {f"{clone / path}:{line}": f"{path}::{name}" for line, name in lines if name}
        stacks.touch()
        preload.write_text(NODE)
        settings = {"STACKS": str(stacks), "NODE_OPTIONS": f"--require {preload}"}
        subprocess.run(args.command, cwd=clone, env=os.environ | settings, stdout=sys.stderr)
        commit = git(clone, "rev-parse", "HEAD").strip()
        with stacks.open() as lines:
            for chain in chosen({runs_of_names(stack, names) for stack in lines}, args.cases):
                print(json.dumps({"repo": args.name, "commit": commit, "chain": chain}))
