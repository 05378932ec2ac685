"""A text file as a grid of cells, whatever separates them."""

import csv
import io
import re
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from shapegym.core.errors import ShapegymError
from shapegym.data.sheets import (
    HEADER_ROWS,
    Sheet,
    below_header,
    find_header,
    read_decimal_commas,
    too_wide,
)

MAX_COLUMNS = 20_000
SEPARATORS = ("\t", ";", ",", "|", " ")


def open_text(path: Path, known: Collection[str], encoding: str | None) -> Sheet:
    try:
        text = path.read_text(encoding or "utf-8").removeprefix("\ufeff")
    except LookupError:
        raise ShapegymError(f"There is no text encoding called {encoding!r}.") from None
    except UnicodeError as error:
        raise ShapegymError(
            f"{path} is not text in {encoding or 'UTF-8'}: {error}. Save it as UTF-8, or name its "
            'encoding: encoding="cp1252" (Windows) or encoding="utf-16" (E-Prime).'
        ) from error
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ShapegymError(
            f"{path}, line {line}, has a NUL character: it is damaged, or not text."
        )
    start = text[: 2**20]
    heads = {each: _first_rows(start, each) for each in SEPARATORS if each in start} or {",": []}
    found = {each: find_header(rows, known) for each, rows in heads.items()}
    separator = max(found, key=lambda each: found[each][0])
    # Spaces separate only where they give the names that are looked for, as titles have them too.
    if separator == " " and len(found) > 1 and found[" "][0][0] < 2:
        separator = max(list(found)[:-1], key=lambda each: found[each][0])
    width = max(map(len, heads[separator]), default=0) + 1
    if width > MAX_COLUMNS:
        raise ShapegymError(f"{path} has more than {MAX_COLUMNS:,} columns, the limit.")
    try:
        # A first line of our own fixes the width, so that pandas takes no column for an index.
        grid = pd.read_csv(
            io.BytesIO(f"{separator.join('-' * width)}\n{text}".encode()),
            sep=separator,
            header=None,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        ).to_numpy()[1:]
    except pd.errors.ParserError as error:
        raise _malformed(path, str(error)) from error
    sheet = below_header(path, grid, found[separator][1], known)
    if separator != "," and "," in text:
        read_decimal_commas(sheet, certain=separator == ";")
    return sheet


def _first_rows(text: str, separator: str) -> list[list[str]]:
    lines = (line[0] for line in re.finditer(r".*\n|.+", text))
    rows: list[list[str]] = []
    try:
        for row in csv.reader(lines, delimiter=separator, skipinitialspace=True):
            rows.append(row)
            if len(rows) == HEADER_ROWS:
                break
    except csv.Error:  # a cell too long for this module; the header lies above it
        pass
    return rows


def _malformed(path: Path, report: str) -> ShapegymError:
    if found := re.search(r"in line (\d+), saw", report):
        return too_wide(str(path), int(found[1]) - 1)
    if found := re.search(r"inside string starting at row (\d+)", report):
        return ShapegymError(f"{path}, row {found[1]}, opens a quote that is never closed.")
    return ShapegymError(f"Cannot read {path} as a table: {report.strip()}")
