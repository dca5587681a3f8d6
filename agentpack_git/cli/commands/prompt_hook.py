"""`git agentpack prompt-hook`. `cli.main` runs it without click, which only gives its help."""

import click

GROUP = "Agents"


@click.command("prompt-hook")
def command() -> int:
    """Answer an agent's prompt hook with a small pack.

    Settings that an earlier release wrote call this, with the event on stdin. `git agentpack init --agent NAME` puts
    `hook` in its place. It prints nothing for a prompt that is no task, never keeps the prompt, and always exits 0.
    """
    from agentpack_git.cli import agent_hook

    return agent_hook.run(["prompt-hook"])
