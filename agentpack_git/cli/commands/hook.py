"""`git agentpack hook`. `cli.main` runs it without click, which only gives its help."""

import click

GROUP = "Agents"


@click.command("hook")
@click.argument("agent")
@click.option("--everywhere", is_flag=True, help="For a plugin: stay silent where the project has its own hooks.")
def command(agent: str, everywhere: bool) -> int:
    """Answer an agent's hook on a prompt, a command, an edit, a stop or a resume.

    AGENT is claude, codex, gemini or opencode. It runs this with its event on stdin; `git agentpack init --agent NAME`
    sets that up. It prints nothing unless it has something to say, and always exits 0.
    """
    from agentpack_git.cli import agent_hook

    return agent_hook.run(["hook", agent, "--everywhere"] if everywhere else ["hook", agent])
