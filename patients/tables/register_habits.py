"""What the keeper of a register leaves unsaid: which M is meant, the date of each row, symptoms among remarks."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from itertools import pairwise, takewhile

from anyascii import anyascii

from patients.clinical.parsing import Refused
from patients.clinical.text import gettext as _
from patients.clinical.text import gettext_noop
from patients.tables.cells import code_of
from patients.tables.dates import read_moment
from patients.tables.headers import M_IS_FEMALE, M_IS_MALE, NOTE, SYMPTOMS
from patients.tables.layout import IGNORE, Column, Layout, Question
from patients.tables.limits import DEFAULT_LIMITS
from patients.tables.sample import Sample, filled_cells
from patients.tables.symptoms import may_name_a_symptom, read_symptoms
from patients.tables.table import Chunk, Table

_SPANISH_OR_PORTUGUESE = re.compile(r"\b(sexo|genero|nombres?|apellidos?|edad|fecha|peso|talla|nome|idade)\b")
_MEN = ("h", "hombre", "homem", "v", "varón", "varon")
_WOMEN = ("mujer", "mulher")
_BESIDE_MASCULINO = {"f", "fem", "femenino", "feminino", "masculino"}
_WORD = re.compile(r"[^\W\d]{3}")
_SCORED = ("risk", "band", "reasons", "problem")
_MAY_NAME_SYMPTOMS = gettext_noop(
    "Column “%(column)s”, with values such as “%(value)s”, may name symptoms of the patient today."
)
_ROWS_SEARCHED = 20_000  # of a table that is streamed, where a second pass would be slow and fill the memory


def settle_m(column: Column, layout: Layout, sample: Sample) -> None:
    """In Spanish and Portuguese, M is a woman beside H and a man beside F."""
    names = anyascii(" ".join(other.name for other in layout.columns)).casefold().replace("_", " ")
    codes = set(map(code_of, filled_cells(column, sample)))
    if "m" in column.codes or not _SPANISH_OR_PORTUGUESE.search(names):
        return
    said = codes | set(re.findall(r"[a-z]+", column.name.casefold()))  # as in “Sexo (H/M)”
    is_woman, is_man = not said.isdisjoint((*_MEN, *_WOMEN)), not said.isdisjoint(_BESIDE_MASCULINO)
    if is_woman and not is_man:
        column.codes = sex_codes("female") | column.codes
    elif "m" in codes and is_woman == is_man:
        text = _("In column “%(column)s”, M could be mujer (female) or masculino (male).") % {"column": column.name}
        column.question = Question("column", "sex", text, [M_IS_FEMALE, M_IS_MALE])


def sex_codes(meaning_of_m: str) -> dict[str, str]:
    return {"m": meaning_of_m} | dict.fromkeys(_MEN, "male") | dict.fromkeys(_WOMEN, "female")


def is_dated_once_a_day(column: Column, sample: Sample, today: date) -> bool:
    """Days in order, each written once, over rows that mostly have none. Any other gap may be a mistake."""
    cells = [row[column.index].strip() for row in sample]
    written = [cell for cell in cells if cell]
    if len(cells) - len(written) < max(len(written), 2) or not cells[0]:
        return False
    with suppress(Refused):
        days = [read_moment(cell, column.date_order, today)[0] for cell in written]
        return all(earlier < later for earlier, later in pairwise(days))
    return False


def find_symptoms(table: Table, columns: list[Column], sample: Sample) -> None:
    """Read them where that is sure, and otherwise ask: one row's thirst is a flag."""
    results = table.names[-2:] if table.names[-4:] == _SCORED else ()  # which quote symptoms and rules
    is_whole = table.limits.rows < DEFAULT_LIMITS.rows  # an import, which is capped so that it fits in memory
    unchosen = [each for each in columns if each.name not in results]
    columns = [each for each in unchosen if _may_hold_words(each, sample, is_whole)]
    cells: list[dict[str, None]] = [{} for _column in columns]
    for chunk in takewhile(lambda chunk: is_whole or chunk.start < _ROWS_SEARCHED, table.chunks() if columns else ()):
        for column, found in zip(columns, cells, strict=True):
            found.update(dict.fromkeys(chunk.grid.distinct(column.index)[0]))
    for column, found in zip(columns, cells, strict=True):
        if column.key == SYMPTOMS:
            doubtful = next((cell for cell in found if not read_symptoms(cell).is_clear), None)
            text = _(
                "Column “%(column)s” has words that DiaScreen does not know, as in “%(value)s”. Taken as symptoms, "
                "only the plain names of the classic symptoms and danger signs are read, so check the rest yourself."
            )
        else:
            naming = list(filter(_names_a_symptom, found))
            doubtful = next((cell for cell in naming if not (column.key and _is_plain_remark(cell))), None)
            text = _(_MAY_NAME_SYMPTOMS)
            column.key = SYMPTOMS if naming and not doubtful else column.key
        if doubtful:
            text %= {"column": column.name, "value": doubtful.strip()[:60]}
            column.question = Question("column", "thirst", text, [SYMPTOMS, NOTE, IGNORE])
    for column in unchosen:
        column.may_hide_symptoms = not is_whole and column.key in (None, NOTE)


def unread_symptoms(chunk: Chunk, layout: Layout) -> Iterator[tuple[int, str]]:
    """The rows that name a symptom in a column whose first rows did not, each with why it cannot be scored."""
    for column in layout.columns:
        if column.may_hide_symptoms and chunk.grid.may_hold_letters(column.index):
            cells = chunk.grid.column(column.index)
            if may_name_a_symptom(", ".join(found := set(cells))):
                naming = set(filter(_names_a_symptom, found))
                for place, cell in enumerate(cells):
                    if cell in naming:
                        text = _(_MAY_NAME_SYMPTOMS) % {"column": column.name, "value": cell.strip()[:60]}
                        yield place, text + " " + _("Set that column to “symptoms” or “note”, and score again.")


def _names_a_symptom(cell: str) -> bool:
    return bool(_WORD.search(cell) and may_name_a_symptom(cell) and read_symptoms(cell).keys)


def _may_hold_words(column: Column, sample: Sample, is_whole: bool) -> bool:
    if column.key is None and not column.question:
        return is_whole or any(_WORD.search(cell) for cell in {row[column.index] for row in sample})
    return column.key in (NOTE, SYMPTOMS)


def _is_plain_remark(cell: str) -> bool:
    told = read_symptoms(cell)
    return told.is_clear and told.keys != {"weight_loss"}  # which alone may be advice
