"""The library's notices and errors as plain lines, with their advice as options to type."""

import contextlib
import re
import shlex
import sys
import warnings
from collections.abc import Iterator
from typing import Any

from shapegym.core.errors import Notice

FLAGS = {"columns": "--column", "missed": "--missed", "where": "--where", "codes": "--code"}
BY_COLUMN = re.compile(r'\b(columns|missed|where|codes)=\{"([^"]*)": (\{[^}]*\}|[^}]*)\}')


def as_options(message: str) -> str:
    """`columns={"action": "key"}` becomes `--column action=key`, and so on."""
    message = BY_COLUMN.sub(_by_column, message)
    message = re.sub(r"`(columns|missed|where|codes)`", lambda m: f"`{FLAGS[m[1]]}`", message)
    message = re.sub(r'\b(encoding|sheet|method)="([^"]*)"', _by_name, message)
    message = re.sub(r"the option (\w+=(?:\(.*?\)|[\w.]*\w))", _of_task, message)
    return message.replace("overwrite=True", "`--overwrite`")


def _by_column(match: re.Match[str]) -> str:
    argument, column, value = match.groups()
    value = value.strip("{}").removesuffix(", ..." * (argument == "columns")).replace('"', "")
    value = value.replace(": ", "=").replace(", ", ",")
    joint = ":" if argument == "codes" else "="
    return f"`{FLAGS[argument]} {shlex.quote(column + joint + value)}`"


def _by_name(match: re.Match[str]) -> str:
    return f"`--{match[1]} {shlex.quote(match[2])}`"


def _of_task(match: re.Match[str]) -> str:
    return f"`--task-option {re.sub(r'[() ]', '', match[1])}`"


def say(kind: str, message: object) -> None:
    print(f"{kind}: {as_options(str(message))}", file=sys.stderr)


@contextlib.contextmanager
def plain_notices() -> Iterator[None]:
    said: set[str] = set()
    show_others = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *place: Any) -> None:
        if not issubclass(category, Notice):
            show_others(message, category, *place)
        elif str(message) not in said:
            said.add(str(message))
            say("Note", message)

    with warnings.catch_warnings():
        warnings.simplefilter("always", Notice)
        warnings.showwarning = show  # type: ignore[assignment]
        yield
