"""What a program can rely on in the installed release: commands and flags, MCP tools, and Python names."""

import inspect
import os

import click

import agentpack_git
from agentpack_git.cli.main_group import group


def commands():
    """For each command, its flags and arguments."""
    found, waiting = {}, [("", group)]
    while waiting:
        name, command = waiting.pop()
        found[name] = {}
        for place, argument in enumerate(one for one in command.params if isinstance(one, click.Argument)):
            found[name][f"argument {place + 1}"] = _parameter(argument)
        for option in (one for one in command.params if isinstance(one, click.Option)):
            found[name] |= dict.fromkeys((*option.opts, *option.secondary_opts), _parameter(option))
        if isinstance(command, click.Group):
            context = click.Context(command)
            for child in command.list_commands(context):
                waiting.append((f"{name} {child}".strip(), command.get_command(context, child)))
    return found


def _parameter(parameter):
    return {
        "takes_value": not getattr(parameter, "is_flag", False),
        "repeats": parameter.multiple or parameter.nargs == -1,
        "required": parameter.required,
        "choices": list(getattr(parameter.type, "choices", ())),
    }


async def listed_tools():
    from mcp import Client, StdioServerParameters  # Slow, so not while tests are collected.

    server = StdioServerParameters(command="git", args=["agentpack", "mcp"], env=dict(os.environ))
    async with Client(server) as client:
        return (await client.list_tools()).tools


def tools(listed):
    """For each of the tools that the server lists, its arguments."""
    return {
        tool.name: {
            name: {
                "type": schema.get("type"),
                "required": name in tool.input_schema.get("required", ()),
                "choices": schema.get("enum", []),
            }
            for name, schema in tool.input_schema["properties"].items()
        }
        for tool in listed
    }


def names():
    """The parameters of each public function, class and method."""
    found = {}
    for name in agentpack_git.__all__:
        value = getattr(agentpack_git, name)
        found[name] = _signature(value)
        for owner in value.__mro__ if inspect.isclass(value) else ():
            if owner.__module__.startswith("agentpack_git"):
                public = (member for member in vars(owner) if not member.startswith("_"))
                found |= {f"{name}.{member}": _signature(getattr(value, member, None)) for member in public}
    return found


def _signature(value):
    parameters = inspect.signature(value).parameters.values() if callable(value) else ()
    return {
        one.name: {
            "position": place if one.kind is one.POSITIONAL_OR_KEYWORD else None,
            "required": one.default is one.empty and one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD),
        }
        for place, one in enumerate(parameters)
    }


def keys(value, prefix=""):
    """Every key in a command's JSON, such as "files[].path". Keys that are paths or dates are data, and left out."""
    if isinstance(value, list):
        return {key for item in value for key in keys(item, f"{prefix}[]")}
    if not isinstance(value, dict):
        return set()
    names = {f"{prefix}.{name}".lstrip("."): item for name, item in value.items() if name.isidentifier()}
    return {key for name, item in names.items() for key in (name, *keys(item, name))}
