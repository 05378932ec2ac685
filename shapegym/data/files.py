"""One file as a grid of cells: find its header, and leave out what is no part of the table."""

import csv
import io
import itertools
import re
import warnings
import zipfile
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shapegym.core.errors import ShapegymError, import_extra, unknown
from shapegym.data.cells import PADDED, distinct, number_in, tidy, word
from shapegym.data.names import simplified
from shapegym.data.schema import MARK
from shapegym.data.stored import fetch, find_stored, is_intact, read_parquet

MAX_BYTES = 4 * 2**30  # of one file, or of a workbook once unpacked
MAX_COLUMNS = 20_000
HEADER_ROWS = 50  # within which the header must lie
SEPARATORS = ("\t", ";", ",", "|", " ")
WORKBOOKS = (".xlsx", ".xlsm")
UNREAD = (".xls", ".ods", ".json", ".mat", ".sav", ".rds", ".pkl", ".psydat", ".zip", ".gz")
NO_TEXT = ("", "n/a", "N/A", "NA", "NaN", "nan", "#N/A")  # "none" may well be a condition
COMMA_DECIMAL = re.compile(r"[+-]?\d+,\d+([eE][+-]?\d+)?")
THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


@dataclass
class Sheet:
    """A table from a file. Its index is the number that a spreadsheet shows for each row."""

    path: Path
    table: pd.DataFrame
    title: str = ""  # in a workbook of which several sheets are read
    typed: bool = False  # otherwise all its cells are text
    about: dict[str, Any] | None = None  # if `save` wrote it
    notes: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return f"{self.path} [{self.title}]" if self.title else str(self.path)


def open_file(
    path: Path, known: Collection[str], encoding: str | None = None, sheets: Sequence[str] = ()
) -> list[Sheet]:
    """`known` holds the simplified names of the columns that are looked for."""
    suffix = path.suffix.lower()
    if suffix in UNREAD:
        raise ShapegymError(f"{path} is not CSV, TSV, Parquet or xlsx. Save it as one of those.")
    try:
        _within_limit(path, path.stat().st_size)
        if find_stored(path) and is_intact(path):
            return [_typed(path, fetch(path).tables["table"], 2)]
        if suffix in (".parquet", ".pq"):
            return [_typed(path, read_parquet(path), 1)]
        if suffix in WORKBOOKS:
            return _open_workbook(path, known, sheets)
        return [_open_text(path, known, encoding)]
    except OSError as error:
        raise ShapegymError(f"Cannot read {path}: {error.strerror or error}.") from error


def _within_limit(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise ShapegymError(f"{path} is past the limit of {MAX_BYTES >> 30} GB a file. Split it.")


def _typed(path: Path, table: pd.DataFrame, first_row: int) -> Sheet:
    about = table.attrs.get(MARK)
    table.attrs = {}
    named = [name for name in table.index.names if name is not None and name not in table]
    table = table.reset_index(named) if named else table
    table.index = pd.RangeIndex(first_row, first_row + len(table))
    return Sheet(path, table, typed=True, about=about)


def _open_text(path: Path, known: Collection[str], encoding: str | None) -> Sheet:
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
    found = {each: _find_header(rows, known) for each, rows in heads.items()}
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
    sheet = _below_header(path, grid, found[separator][1], known)
    if separator != "," and "," in text:
        _read_decimal_commas(sheet, certain=separator == ";")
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


def _find_header(rows: Sequence[Any], known: Collection[str]) -> tuple[tuple[int, int], int]:
    """The merit and the place of the first row with the most known names, then the most words."""
    best = (0, 0), 0
    for at, row in enumerate(rows):
        names = len({name for name in map(simplified, row) if name in known})
        if names >= best[0][0]:
            merit = names, sum(cell.strip()[:1].isalpha() for cell in row)
            best = (merit, at) if merit > best[0] else best
    return best


def _malformed(path: Path, report: str) -> ShapegymError:
    if found := re.search(r"in line (\d+), saw", report):
        return _too_wide(str(path), int(found[1]) - 1)
    if found := re.search(r"inside string starting at row (\d+)", report):
        return ShapegymError(f"{path}, row {found[1]}, opens a quote that is never closed.")
    return ShapegymError(f"Cannot read {path} as a table: {report.strip()}")


def _too_wide(name: str, row: int) -> ShapegymError:
    return ShapegymError(
        f"{name}, row {row}, has more cells than the header has names. Name every column, and put "
        "quotes around a cell that holds the separator."
    )


def _below_header(path: Path, grid: Any, at: int, known: Collection[str], title: str = "") -> Sheet:
    sheet = Sheet(path, pd.DataFrame(), title)
    names = [tidy(cell) for cell in grid[at]] if len(grid) else []
    while names and not names[-1]:
        names.pop()
    if not names:
        raise ShapegymError(f"{sheet.name} is empty. Leave it out.")
    if above := sum(any(map(str.strip, row)) for row in grid[:at]):
        sheet.notes.append(f"Left out {above} row(s) above the header")
    body, rows = grid[at + 1 :], np.arange(at + 2, len(grid) + 1)
    beyond = ~_blank_rows(body[:, len(names) :])
    if beyond.any():
        raise _too_wide(sheet.name, rows[beyond.argmax()])
    blank = _blank_rows(body)
    if blank.any():
        if (blank[:-1] & ~blank[1:]).any():
            sheet.notes.append("Left out empty rows")
        body, rows = body[~blank], rows[~blank]
    places: dict[str, int] = {}
    for place, name in enumerate(names):
        if name in places and simplified(name) in known:
            raise ShapegymError(f"{sheet.name} has two columns called `{name}`. Rename one.")
        if name or not _blank_rows(body[:, place : place + 1]).all():
            places[name if name and name not in places else f"{name or 'column'}#{place + 1}"] = (
                place
            )
    sheet.table = pd.DataFrame(
        body[:, list(places.values())], rows, list(places), object, copy=False
    )
    return sheet


def _blank_rows(grid: Any) -> Any:
    left = np.arange(len(grid))
    for column in grid.T:
        codes, cells = pd.factorize(column[left])
        left = left[np.array([not cell.strip() for cell in cells], bool)[codes]]
        if not len(left):
            break
    blank = np.zeros(len(grid), bool)
    blank[left] = True
    return blank


def _read_decimal_commas(sheet: Sheet, certain: bool) -> None:
    """12,5 is 12.5. A column of nothing but the likes of 1,234 could be thousands, and stays."""
    for name, values in sheet.table.items():
        codes, cells = distinct(values)
        commas = [cell.strip() for cell in cells if "," in cell]
        if not commas or not all(map(COMMA_DECIMAL.fullmatch, commas)):
            continue
        others = [word(cell) for cell in cells if "," not in cell]
        if any(text and "." in text for text in others):
            continue
        if certain or not all(map(THOUSANDS.fullmatch, commas)):
            changed = np.array([cell.replace(",", ".") for cell in cells], object)[codes]
            sheet.table[name] = pd.Series(changed, values.index, object)
            sheet.notes.append(f"Read the commas in `{name}` as decimal points")


def _open_workbook(path: Path, known: Collection[str], wanted: Sequence[str]) -> list[Sheet]:
    openpyxl = import_extra("openpyxl", "files")
    try:
        with zipfile.ZipFile(path) as archive:
            _within_limit(path, sum(member.file_size for member in archive.infolist()))
        with path.open("rb") as file, warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # about styles and the like
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            pages = {page.title: page for page in book.worksheets}
            for title in set(wanted) - set(pages):
                raise unknown(f"sheet of {path}:", title, pages)
            grids = {title: _cells(pages[title]) for title in wanted or pages}
    except ShapegymError:
        raise
    except Exception as error:  # openpyxl has no one type for a damaged file
        raise ShapegymError(f"Cannot read {path} as a workbook: {error}") from error
    found = {title: _find_header(grid[:HEADER_ROWS], known) for title, grid in grids.items()}
    if not wanted:
        wanted = [max(found, key=lambda title: found[title][0])]
        names = found[wanted[0]][0][0]
        if (
            len(rivals := [title for title in found if found[title][0][0] >= max(min(names, 2), 1)])
            > 1
        ):
            raise ShapegymError(
                f"Each of the sheets {rivals} of {path} could hold the table. Name the one, or "
                f'those, to read: sheet="{rivals[0]}".'
            )
    sheets = [
        _below_header(path, grids[title], found[title][1], known, title * (len(wanted) > 1))
        for title in wanted
    ]
    for sheet in sheets:
        _read_decimal_commas(sheet, certain=False)
    return sheets


def _cells(page: Any) -> Any:
    page.reset_dimensions()  # some programs state them wrongly
    rows = [["" if cell is None else str(cell) for cell in row] for row in page.values]
    columns = list(itertools.zip_longest(*rows, fillvalue=""))
    return np.array(columns, object).reshape(len(columns), len(rows)).T


def typed_column(values: pd.Series) -> Any:
    """A column of text that is not ours: as numbers if it holds nothing else, otherwise as text."""
    codes, cells = distinct(values)
    words = [word(cell) for cell in cells]
    numbers = np.array([*map(_plain_number, words), np.nan])
    if all(text is None or not np.isnan(n) for text, n in zip(words, numbers, strict=False)):
        whole = codes.min() >= 0 and all(t and t.lstrip("+-").isdigit() for t in words)
        return numbers[codes].astype(np.int64 if whole else float)
    texts = [None if text in NO_TEXT else text for text in map(tidy, cells)]
    return pd.Series([*texts, None]).array.take(codes)


def _plain_number(text: str | None) -> float:
    """NaN for what a number would not keep whole: 007, a long id, or true and false."""
    if text is None or PADDED.match(text) or text in ("true", "false"):
        return np.nan
    number = number_in(text)
    return np.nan if abs(number) >= 2**53 and text.lstrip("+-") != "inf" else number
