"""Write `api.md` from the docstrings of the public names: python docs/build_api.py."""

import ast
import inspect
import re
import textwrap
from pathlib import Path

import shapegym as sg

SECTIONS = {
    "Calls": inspect.isfunction,
    "Classes": inspect.isclass,
}


def signature(name, function):
    """As the source has it, without annotations, so that it reads alike on every Python."""
    arguments = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0].args
    for node in ast.walk(arguments):
        if isinstance(node, ast.arg):
            node.annotation = None
    return f"{name}({re.sub(r'^(self|cls)(, )?', '', ast.unparse(arguments))})"


def as_markdown(member):
    """A docstring, with the entries under `Args:` or `Attributes:` as a list."""
    text = inspect.cleandoc(member.__doc__ or "")
    text = re.sub(r"^(Args|Attributes):$", r"\1:\n", text, flags=re.MULTILINE)
    text = re.sub(r"^ {4}([\w*][\w*, ]*): ", r"- `\1`: ", text, flags=re.MULTILINE)
    return re.sub(r"^ {8}", "  ", text, flags=re.MULTILINE)


def entry(name):
    member = getattr(sg, name)
    if inspect.isfunction(member):
        return [f"### {name}", f"`{signature(name, member)}`", as_markdown(member)]
    parts = [f"### {name}"]
    initialiser = vars(member).get("__init__")
    if inspect.isfunction(initialiser) and Path(initialiser.__code__.co_filename).exists():
        parts.append(f"`{signature(name, initialiser)}`")
    if fields := getattr(member, "_fields", None):
        parts.append(f"`{name}({', '.join(fields)})`")
    methods = []
    for title, each in vars(member).items():
        function = each.fget if isinstance(each, property) else each
        if inspect.isfunction(function) and function.__doc__ and not title.startswith("_"):
            shown = title if isinstance(each, property) else signature(title, function)
            summary = " ".join(inspect.cleandoc(function.__doc__).split("\n\n")[0].split())
            methods.append(f"- `.{shown}`: {summary}")
    return [*parts, as_markdown(member), *(["\n".join(methods)] if methods else [])]


def page():
    parts = ["# API reference", "Every public name of `shapegym`, written by `docs/build_api.py`."]
    for title, belongs in SECTIONS.items():
        parts.append(f"## {title}")
        for name in sorted(sg.__all__, key=str.lower):
            if belongs(getattr(sg, name)):
                parts += entry(name)
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(page(), encoding="utf-8")
