"""CSV and YAML files as people save them."""

import csv
import io
import re
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any

import yaml

from mmplant.data.files import FileError, read_file, read_text

_THOUSANDS = r"[1-9]\d{0,2}[%s]\d{3}"


def find_delimiter(text: str, is_first: Callable[[list[str]], bool]) -> tuple[str, int] | None:
    """The delimiter, and the rows of titles to skip, under which a row passes `is_first`."""
    lines = islice(io.StringIO(text[:100_000], newline=None), 30)
    for skip, line in enumerate(lines):
        for delimiter in "\t;,|":
            row = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            if is_first([cell.strip() for cell in row]):
                return delimiter, skip
    return None


def read_rows(file: Path, is_first: Callable[[list[str]], bool]) -> list[tuple[int, list[str]]]:
    """(line, cells) for each row that is not blank, from the first that passes `is_first`."""
    text = read_text(file)
    found = find_delimiter(text, is_first)
    if not found:
        raise FileError(file, "it does not have the columns that are needed")
    lines = islice(io.StringIO(text, newline=None), found[1], None)
    reader = csv.reader(lines, delimiter=found[0], skipinitialspace=True)
    try:
        rows = [(found[1] + reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error as error:
        raise FileError(file, f"line {found[1] + reader.line_num} has an open quote") from error
    return [(line, row) for line, row in rows if any(row)]


def number(text: str, thousands: str = ",") -> float:
    """A number with a decimal point or comma. `thousands` are marks that could be either."""
    if thousands and re.fullmatch(_THOUSANDS % thousands, text):
        raise ValueError(f"{text} could have a thousands separator; save the numbers without one")
    try:
        return float(text.replace(",", "."))
    except ValueError:
        raise ValueError(f"{text[:40]!r} is not a number") from None


def read_yaml(file: Path) -> Any:
    """Every scalar stays text, so that a class called `no` or `1.10` keeps its name."""
    try:
        return yaml.load(read_file(file), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        reason = " ".join(str(error).replace('in "<byte string>", ', "at ").split())
        if "escape" in reason:
            reason += "; write Windows paths without double quotes"
        raise FileError(file, f"it is not valid UTF-8 YAML: {reason}") from error
