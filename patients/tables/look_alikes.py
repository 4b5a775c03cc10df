"""Columns that are not what their headers say."""

import re
from collections import Counter
from decimal import Decimal
from statistics import median

from patients.clinical.catalogue import MEASURES
from patients.clinical.flags import RULE_INPUTS
from patients.clinical.measure import Kind
from patients.clinical.parsing import NO, YES, Impossible, Refused, bare_number
from patients.clinical.text import gettext as _
from patients.tables import headers
from patients.tables.cells import code_of, measures_of, read_value
from patients.tables.headers import BIRTH_DATE, PRESSURE, SYMPTOMS, known_unit, label
from patients.tables.layout import IGNORE, Column, Layout, Question
from patients.tables.limits import GarbledName
from patients.tables.sample import Sample, bare_numbers, filled_cells
from patients.tables.table import Table

_VAGUE_HEADER = re.compile(r"result|reading|value|mmol|mg.?dl|^column \d+$", re.IGNORECASE)
_PRESSURE = re.compile(r"([89]\d|[12]\d\d) ?/ ?([4-9]\d|1[0-6]\d)( ?mm ?hg)?", re.IGNORECASE)
_TIMING = re.compile(r"(non[ -]?)?fasting|random|[fr](b[sg]|pg)", re.IGNORECASE)
_HIGH_PRESSURE = re.compile(r"(?<!\d)(1[6-9]|2\d)\d(?!\d)")
_ASKS_IF_FASTED = re.compile(r"^fast|ayun|jeun|jejum", re.IGNORECASE)
_FASTED = dict.fromkeys(YES | {"sim"}, "fasting") | dict.fromkeys(NO - {"f"} | {"não"}, "random")
_UNNAMED = re.compile(r"column \d+")
_TOLD_BY_VALUES = (None, "glucose_timing", "sex", "height", PRESSURE)
_SEX_CODES = [{male: "male", female: "female"} for male, female in (("h", "f"), ("m", "w"), ("l", "p"), ("me", "ke"))]
# Parts of a header that point to something which a flag rule reads.
_RULE_HEADERS = {
    "pregnant": re.compile(r"pregnant|embaraz|grossesse"),
    "thirst": re.compile(r"thirst|polydips"),
    "polyuria": re.compile(r"polyuri"),
    "ketones": re.compile(r"[kc]eton|aceton"),
}
_NUMBERING = re.compile(r"\b(no|number|id|ref|code)\b", re.IGNORECASE)
_LONE_NUMBER = re.compile(r"^\D{0,12}(\d{1,4}(?:[.,]\d+)?)\D{0,20}$")
_WRITTEN_NAMES = ("name", "given_name", "middle_name", "family_name", "village")
# Signs, and runs of accents, that no name in a Western alphabet has.
_NO_NAME = re.compile(r"[À-ÿ]{4}|[¡-©«-±³µ¶¸¹»-¿×÷ÐðÞþÝýŽžƒ†‡ˆ‰‹›˜™Ÿ]|[a-z][–—][a-z]")


def require_readable_names(table: Table, layout: Layout) -> None:
    """A name that came out wrong would be registered, and never found again."""
    columns = layout.holding(*_WRITTEN_NAMES) if table.encoding_is_guessed else []
    for chunk in table.chunks() if columns else ():
        for column in columns:
            for line, cell in zip(chunk.lines, chunk.columns[column.index], strict=True):
                if not cell.isascii() and _NO_NAME.search(cell):
                    raise GarbledName(
                        _(
                            "The letters of “%(name)s” on line %(line)d seem to have come out wrong. Save the file "
                            "again as “CSV UTF-8” or as an Excel workbook."
                        )
                        % {"name": cell.strip()[:60], "line": line}
                    )


def tell_by_values(column: Column, layout: Layout, sample: Sample) -> None:
    """Headers that go with more than one kind of column, and pressures and timings under any header."""
    if column.key not in _TOLD_BY_VALUES or not (cells := filled_cells(column, sample)):
        return
    codes, numbers = {*map(code_of, cells)}, bare_numbers(cells)
    if column.key is None:
        if _mostly(_PRESSURE, cells) and not _NUMBERING.search(column.name):
            column.key = PRESSURE
        elif _mostly(_TIMING, cells) and layout.holding("glucose"):
            column.key = "glucose_timing"
    elif column.key == "sex":
        if not column.codes and not codes <= {"m", "f"}:
            column.codes = next((dict(pair) for pair in _SEX_CODES if codes <= pair.keys()), {})
    elif column.key == "height":
        _doubt_hgt(column, layout, numbers)
    elif column.key == PRESSURE:
        _find_split_pressure(column, layout, sample, numbers)
    elif codes <= _FASTED.keys() and _ASKS_IF_FASTED.search(column.name):
        column.codes = column.codes or {code: _FASTED[code] for code in sorted(codes)}
    elif len(numbers) > len(cells) / 2 and median(numbers) > 3:
        # “FBS/RBS” or “Fasting” over the results themselves
        column.key = "glucose" if "fbs" in column.name.casefold() else None


def _mostly(pattern: re.Pattern[str], cells: list[str]) -> bool:
    return sum(bool(pattern.fullmatch(cell)) for cell in cells) > 0.8 * len(cells)


def _doubt_hgt(column: Column, layout: Layout, numbers: list[Decimal]) -> None:
    """“HGT” is a height in some countries, and a finger-prick glucose in others. Unused, it is asked about."""
    if not headers.resembles_glucose(column.name) or not numbers or known_unit("height", column.unit or "?"):
        return
    low, high = MEASURES["height"].likely
    fits = (sum(low <= float(number) * factor <= high for number in numbers) for factor in (1, 2.54, 100))
    if len(layout.holding("height")) > 1 or max(fits) < 0.8 * len(numbers):
        column.key, column.unit = None, None


def _find_split_pressure(column: Column, layout: Layout, sample: Sample, upper: list[Decimal]) -> None:
    """A header merged over two columns leaves the second with no name."""
    for beside in layout.columns[column.index + 1 : column.index + 2]:
        lower = bare_numbers(filled_cells(beside, sample)) if _UNNAMED.fullmatch(beside.name) else []
        if upper and lower and 40 <= median(lower) < median(upper):
            column.key, beside.key = "systolic", "diastolic"


def find_zeros_for_blanks(layout: Layout, sample: Sample) -> None:
    """A stray 0 is an impossible value. Many of them, in several columns, are how this table writes a blank."""
    columns = [c for c in layout.columns if any(MEASURES[key].possible[0] > 0 for key in measures_of(c))]
    zeros = [sum(row[column.index] in ("0", "0.0", "0,0") for row in sample) for column in columns]
    if sum(count >= max(10, len(sample) / 10) for count in zeros) > 1:
        for column in columns:
            column.codes.setdefault("0", "")


def drop_look_alike(column: Column, layout: Layout, sample: Sample) -> None:
    """A familiar header over values of another kind: age bands, coded answers, one number for a pressure."""
    keys, cells = measures_of(column), Counter(filled_cells(column, sample))
    if not keys or not cells or column.key == SYMPTOMS:
        return
    measure = MEASURES[keys[0]]
    strange = Counter({cell: count for cell, count in cells.items() if not _is_understood(column, keys[0], cell)})
    numbers = bare_numbers(cells)
    if measure.kind == Kind.YES_NO and {"1", "2"} <= set(map(code_of, cells)) and "0" not in map(code_of, cells):
        strange = Counter({cell: count for cell, count in cells.items() if code_of(cell) not in column.codes})
    if column.key == "sex" and {"h", "m"} <= set(map(code_of, cells)) and "f" not in map(code_of, cells):
        # Beside H, an M may be “mujer”.
        strange = Counter({cell: count for cell, count in cells.items() if code_of(cell) not in column.codes})
    most = 0.9 if measure.kind == Kind.NUMBER else 0.5  # short of this, the strange cells are bad rows
    if strange.total() > most * cells.total() and (strange.total() >= 3 or column.key in ("sex", PRESSURE)):
        column.note = _("Values such as “%(value)s” cannot be read as: %(measure)s.") % {
            "value": strange.most_common(1)[0][0][:60],
            "measure": label(str(column.key)),
        }
    elif (
        column.key == "age"
        and cells.total() >= 20
        and len(numbers) == len(cells)
        and all(number % 1 == 0 and number <= 14 for number in numbers)
        and not layout.holding("height", "weight", BIRTH_DATE)
    ):
        column.note = _("Whole numbers up to %(most)d look like age bands, not years.") % {"most": max(numbers)}
    else:
        return
    text = _("Column “%(column)s”: %(note)s") % {"column": column.name, "note": column.note}
    if measure.key in RULE_INPUTS:  # leaving it out could hide a flag
        column.question = Question("column", measure.key, text, [measure.key, IGNORE])
    elif measure.key == "systolic" and any(map(_HIGH_PRESSURE.search, cells)):  # or a danger
        column.question = Question("column", measure.key, text, [PRESSURE, "systolic", IGNORE])
    column.key, column.unit, column.implied = None, None, {}


def _is_understood(column: Column, key: str, cell: str) -> bool:
    if column.key == key and MEASURES[key].units and bare_number(cell) is not None:
        return True
    try:
        read_value(column, key, cell)
    except Refused as refusal:
        return isinstance(refusal, Impossible)
    return True


def ask_if_rule_input(column: Column, sample: Sample) -> None:
    """Leaving out a yes under “Is the client pregnant?” could hide a flag."""
    for key, pattern in _RULE_HEADERS.items():
        if pattern.search(column.name.casefold()) and (
            found := [cell for cell in filled_cells(column, sample) if code_of(cell) in YES or "+" in cell]
        ):
            text = _("Column “%(column)s”, with values such as %(value)s, may mean: %(measure)s.")
            text %= {"column": column.name, "value": found[0][:60], "measure": label(key)}
            column.question = Question("column", key, text, [key, IGNORE])


def ask_if_glucose(column: Column, layout: Layout, sample: Sample) -> None:
    """Scoring without a glucose that is in the file would be falsely reassuring."""
    cells = filled_cells(column, sample)
    numbers = [float(found[0].replace(",", ".")) for cell in cells if (found := _LONE_NUMBER.findall(cell))]
    if len(numbers) <= len(cells) / 2:
        return
    middle = median(numbers)
    if headers.resembles_glucose(column.name):
        suspect = middle >= 3 or any(number % 1 for number in numbers)  # not a count or a yes/no
    else:
        vague = _VAGUE_HEADER.search(column.name) or any(re.search("mmol|mg/?dl", c, re.IGNORECASE) for c in cells)
        is_serial = numbers == sorted(numbers) and not any(number % 1 for number in numbers)
        suspect = bool(vague) and not layout.holding("glucose") and not is_serial and 3 <= middle <= 400
    if suspect:
        text = _("Column “%(column)s”, with values such as %(value)s, may hold a glucose or HbA1c result.")
        text %= {"column": column.name, "value": cells[0][:60]}
        column.question = Question("column", "glucose", text, ["glucose", "fbs", "rbs", "hba1c", IGNORE])
