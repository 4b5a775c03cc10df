"""The unit of a column: from its header, or where its own numbers rule the other units out."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from decimal import Decimal
from statistics import median

from patients.clinical.catalogue import MEASURES, MMOL_L
from patients.clinical.checks import ADULT_AGE
from patients.clinical.measure import Measure, Quantity
from patients.clinical.parsing import Refused, bare_number, is_blank, is_likely
from patients.clinical.text import gettext as _
from patients.tables import headers
from patients.tables.cells import read_value
from patients.tables.headers import UNIT, known_unit, recognise
from patients.tables.layout import Column, Layout, Question
from patients.tables.limits import TableError
from patients.tables.sample import Sample, bare_numbers, filled_cells

_GROUP = 5  # from this many adults on, their median says more than any one of them does
_MEDIAN_ADULT_KG = (42, 125)


def attach_unit_columns(layout: Layout, sample: Sample) -> None:
    for column in layout.holding(UNIT):
        named = recognise(column.name).unit_of
        before = layout.columns[: column.index][::-1]
        owners = [other for other in before + layout.columns if other.key == named] if named else before[:1]
        owner = next((other for other in owners if other.key in MEASURES and MEASURES[other.key].units), None)
        cells = set(filled_cells(column, sample))
        if owner and (named or any(map(headers.is_unit, cells))):
            owner.unit_column = column.index
        else:
            column.key = None


def set_unit(column: Column, spelling: str) -> None:
    if column.key not in MEASURES or not MEASURES[column.key].units:
        raise TableError(_("Column “%(column)s” is not a measure that has a unit.") % {"column": column.name})
    if not (found := known_unit(column.key, spelling)):
        raise TableError(
            _("Column “%(column)s” cannot be in “%(unit)s”. Use one of: %(units)s.")
            % {"column": column.name, "unit": spelling, "units": ", ".join(headers.unit_choices(column.key))}
        )
    column.unit, column.scale = found


def find_unit(column: Column, layout: Layout, sample: Sample) -> None:
    measure, written = MEASURES[str(column.key)], column.unit
    column.unit = None
    rows = [row for row in sample if column.unit_column is None or is_blank(row[column.unit_column])]
    adults = rows
    if measure.smaller_in_children:
        ages = layout.holding("age")
        cells = [tuple(row[age.index] for age in ages) for row in rows]
        years = {key: _base_value(ages, row) for key, row in dict(zip(cells, rows, strict=True)).items()}
        adults = [row for row, key in zip(rows, cells, strict=True) if (age := years[key]) is None or age >= ADULT_AGE]
    of_adults = bare_numbers(filled_cells(column, adults))
    numbers = of_adults or bare_numbers(filled_cells(column, rows))
    if written and not known_unit(measure.key, written):
        if numbers:
            _ask_unit(column, numbers, _("Column “%(column)s” is in “%(unit)s”, which cannot be read."), unit=written)
        return
    if written or len(measure.units) == 1:
        set_unit(column, written or measure.units[0].code)
    if not numbers or len(measure.units) == 1 or column.scale != 1:
        return
    if measure.key == "hba1c" and 0.02 < median(numbers) < 0.25:  # a spreadsheet keeps 6.5% as 0.065
        column.unit, column.scale = "%", 100
        return
    if measure.key == "weight" and not written:
        heights, bmis = layout.holding("height"), layout.holding("bmi")
        bodies = [
            (weight, cm, _base_value(bmis, row))
            for row in (adults or rows)[:300]
            if (weight := bare_number(row[column.index])) and (cm := _base_value(heights, row))
        ]
        allowed = _weight_units_allowed(numbers, bodies, adults=bool(of_adults))
    else:
        allowed = units_allowed(measure, numbers, adults=bool(of_adults))
    if written:
        if measure.key == "glucose" and len(numbers) >= 5 and allowed and column.unit not in allowed:
            text = _("Column “%(column)s” says %(unit)s, but values such as %(value)s do not fit that.")
            _ask_unit(column, numbers, text, unit=column.unit)
        return
    if measure.key == "glucose" and allowed == [MMOL_L] and median(numbers) < 3:
        allowed.append("g/L")
    if len(allowed) > 1:
        text = _("Column “%(column)s” names no unit, and values such as %(value)s could be %(units)s.")
        _ask_unit(column, numbers, text, allowed)
    else:  # with none allowed, each row is refused as impossible
        column.unit, column.unit_from_values = (allowed or [measure.units[0].code])[0], True


def _ask_unit(
    column: Column, numbers: list[Decimal], text: str, units: list[str] | None = None, unit: str | None = None
) -> None:
    key = str(column.key)
    units = units or headers.unit_choices(key)
    value = f"{sorted(numbers)[len(numbers) // 2].normalize():f}"
    text %= {"column": column.name, "value": value, "unit": unit, "units": _(" or ").join(units)}
    column.unit, column.question = None, Question("unit", key, text, units)


def _base_value(columns: list[Column], row: Sequence[str]) -> float | None:
    for column in columns:
        with suppress(Refused):
            if column.key and isinstance(value := read_value(column, column.key, row[column.index]), Quantity):
                return MEASURES[column.key].to_base(value)
    return None


def units_allowed(measure: Measure, numbers: Sequence[Decimal], *, adults: bool = True) -> list[str]:
    """Units in which the numbers are ordinary, or failing that possible. Twice as many must fit to rule one out."""
    low, high = measure.possible
    counts = Counter(numbers)

    def count(fits: Callable[[Quantity], bool]) -> dict[str, int]:
        return {u.code: sum(times for n, times in counts.items() if fits(Quantity(n, u.code))) for u in measure.units}

    fitting = count(lambda value: adults and is_likely(measure, value))
    if not any(fitting.values()):
        fitting = count(lambda value: low <= measure.to_base(value) <= high)
    return _best(fitting)


def _weight_units_allowed(
    weights: Sequence[Decimal], bodies: Sequence[tuple[Decimal, float, float | None]], *, adults: bool
) -> list[str]:
    """Kilograms and pounds overlap, so BMI helps. `bodies` holds a weight, a height in cm and any stated BMI."""
    measure = MEASURES["weight"]
    low, high = MEASURES["bmi"].likely
    agreeing, ordinary = {}, {}
    for unit in measure.units:
        worked = [(float(weight) * unit.factor / (cm / 100) ** 2, stated) for weight, cm, stated in bodies]
        agreeing[unit.code] = sum(1 for bmi, stated in worked if stated and abs(bmi / stated - 1) < 0.1)
        ordinary[unit.code] = sum(1 for bmi, _stated in worked if low <= bmi <= high)
    if len(by_stated_bmi := _best(agreeing)) == 1:
        return by_stated_bmi
    allowed = units_allowed(measure, weights, adults=adults)
    if len(allowed) > 1 and adults and len(weights) >= _GROUP:
        lightest, heaviest = _MEDIAN_ADULT_KG
        middle = median(weights)
        allowed = [u for u in allowed if lightest <= measure.to_base(Quantity(middle, u)) <= heaviest] or allowed
    return [unit for unit in allowed if unit in _best(ordinary)] or allowed


def _best(counts: dict[str, int]) -> list[str]:
    return [unit for unit, count in counts.items() if count > max(counts.values()) / 2]
