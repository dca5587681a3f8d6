"""A warm `pack_context` against `git agentpack pack`, as ratios within one run.

    mcp_speed.py REPOSITORY [--rounds 20]

Works in a scratch clone. Each figure is a median of rounds in which the server and the command take turns, at the same
task and each going first half the time. The server's time is the client's, from request to answer. Set
TIKTOKEN_CACHE_DIR for exact counts.
"""

import argparse
import json
import os
import statistics
import tempfile
import time
from pathlib import Path

import anyio
from mcp import Client, StdioServerParameters
from pack_speed import TOOL, git, measure

from agentpack_git import tokens


async def compare(name, client, clone, tasks):
    ours, theirs = [], []
    for number, task in enumerate(tasks):
        if number % 2:
            theirs.append(measure([TOOL, "pack", task], clone)[0])
        started = time.perf_counter()
        result = await client.call_tool("pack_context", {"task": task})
        ours.append(time.perf_counter() - started)
        assert not result.is_error, result
        if not number % 2:
            theirs.append(measure([TOOL, "pack", task], clone)[0])
    seconds, base = statistics.median(ours), statistics.median(theirs)
    print(f"{name:28} {seconds / base:5.2f}x  {seconds:6.3f} s against {base:.3f} s", flush=True)


async def run(clone, rounds):
    subjects = git(clone, "log", "--no-merges", "-1000", "--format=%s").splitlines()
    task, *others = [subject for subject in subjects if len(subject) > 40][::5]
    measure([TOOL, "pack", task], clone)
    time.sleep(1.1)  # Git reads again any file that is as new as the index.
    git(clone, "status")
    started = time.perf_counter()
    async with Client(StdioServerParameters(command=TOOL, args=["mcp"], cwd=clone, env=dict(os.environ))) as client:
        tools = (await client.list_tools()).tools
        print(f"start, to the list of tools  {time.perf_counter() - started:.2f} s")
        listing = json.dumps([tool.model_dump(mode="json", by_alias=True, exclude_none=True) for tool in tools])
        counter = tokens.counter()
        print(f"{len(tools)} tools: {len(listing):,} bytes, {counter.count(listing):,} tokens ({counter.name})")
        await client.call_tool("pack_context", {"task": task})
        await compare("the same task", client, clone, [task] * rounds)
        await compare("a new task each time", client, clone, others[:rounds])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repository", type=Path)
    parser.add_argument("--rounds", type=int, default=20)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        git(scratch, "clone", "-q", "--shared", str(args.repository.resolve()), "clone")
        anyio.run(run, Path(scratch) / "clone", args.rounds)
