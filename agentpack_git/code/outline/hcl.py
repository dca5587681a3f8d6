"""HCL. A block goes by the address that Terraform gives it: `aws_vpc.main`, `var.cidr`, `local.tags`, `module.vpc`."""

from tree_sitter import Node

from agentpack_git.code.outline.grammar import Found, Grammar, child_of, first_of, text_of

_ADDRESSES = {"resource": [], "variable": ["var"]}


def _block(node: Node, scope: int) -> Found | None:
    word, *labels = (text_of(n).strip('"') for n in node.children if n.type in ("identifier", "string_lit"))
    if word == "locals":
        return None
    name = ".".join(_ADDRESSES.get(word, [word]) + labels)
    return Found(name, "variable" if word == "variable" else "block", node, child_of(node, "block_start"), opaque=True)


def _attribute(node: Node, scope: int) -> Found | None:
    """Only those at the top and in `locals` are reached."""
    name, holder = first_of(node), node.parent and node.parent.parent
    prefix = "local." if holder and holder.type == "block" else ""
    return Found(prefix + text_of(name), "constant", name) if name else None


HCL = Grammar(
    {"block": _block, "attribute": _attribute},
    through="body block",
    header=r'(?:resource "(?P<owner>[\w-]+)"|module|output|variable) "(?P<name>[\w-]+)" \{',
    imports=rb'\n[ \t]*+source[ \t]*+= ?"([^"\n]{1,300})"',
    comment="#",
)
