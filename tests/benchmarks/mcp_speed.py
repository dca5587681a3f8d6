"""`find_code` and `pack_context` in a running server against `git grep -n` of one word, as ratios within one run.

    mcp_speed.py REPOSITORY [--rounds 30]

Works in a scratch clone, after `init`. Each figure is a median of rounds in which the server and grep take turns. No
name or task is asked for twice. The server's time is the client's, from request to answer. Needs Linux, for the
server's CPU time. Set TIKTOKEN_CACHE_DIR for exact counts.
"""

import argparse
import json
import os
import tempfile
import time
from pathlib import Path

import anyio
from mcp import Client, StdioServerParameters
from pack_speed import TOOL, Cost, clone_of, measure, new_names, new_tasks, report

from agentpack_git import tokens


def server_cpu():
    """Seconds so far, with those of its git commands. This needs Linux. The server is our only child."""
    (server,) = (pid for file in Path("/proc/self/task").glob("*/children") for pid in file.read_text().split())
    ticks = Path(f"/proc/{server}/stat").read_text().rpartition(")")[2].split()[11:15]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


async def compare(client, clone, tool, rounds, arguments):
    ours, theirs, names = [], [], new_names(clone)
    await client.call_tool(tool, arguments(next(names)))
    for _ in range(rounds):
        name = next(names)
        cpu, started = server_cpu(), time.perf_counter()
        result = await client.call_tool(tool, arguments(name))
        ours.append(Cost(time.perf_counter() - started, server_cpu() - cpu))
        assert not result.is_error, result
        theirs.append(measure(["git", "grep", "-n", name], clone))
    report(tool, ours, theirs)


async def run(clone, rounds):
    measure([TOOL, "init"], clone)
    tasks, started = new_tasks(clone), time.perf_counter()
    async with Client(StdioServerParameters(command=TOOL, args=["mcp"], cwd=clone, env=dict(os.environ))) as client:
        tools = (await client.list_tools()).tools
        print(f"start, to the list of tools: {time.perf_counter() - started:.2f} s")
        listing = json.dumps([tool.model_dump(mode="json", by_alias=True, exclude_none=True) for tool in tools])
        counter = tokens.counter()
        print(f"{len(tools)} tools: {len(listing):,} bytes, {counter.count(listing):,} tokens ({counter.name})")
        await compare(client, clone, "find_code", rounds, lambda name: {"queries": [name]})
        await compare(client, clone, "pack_context", rounds, lambda _: {"task": next(tasks)})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repository", type=Path)
    parser.add_argument("--rounds", type=int, default=30)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        anyio.run(run, clone_of(args.repository, scratch), args.rounds)
