"""One typed or stored value -> a checked value. Every way into the product reads values through here."""

import re
import unicodedata
from decimal import Decimal
from typing import cast

from patients.clinical.catalogue import OTHER_ANSWERS
from patients.clinical.measure import Comparator, Kind, Measure, Quantity, Range, Unit, Value
from patients.clinical.text import gettext as _

MAX_LENGTH = 60
# fmt: off
BLANKS = frozenset({
    "", "-", "--", "---", "–", "—", "?", ".", "/", "-/-", "na", "n/a", "n.a.", "n.a", "#n/a", "<na>", "nan", "null",
    "\\n", "nd", "n/d", "nk", "unk", "missing", "unknown", "not known", "not sure", "don't know", "dont know",
    "not done", "not taken", "not tested", "not measured", "not recorded", "not available", "not applicable",
    "no strips", "no strip", "refused", "declined"})
YES = frozenset({"yes", "y", "true", "t", "1", "1.0", "1,0", "+", "+ve", "positive", "pos", "present", "✓", "✔", "oui",
                 "si", "sí"})
NO = frozenset({"no", "n", "false", "f", "0", "0.0", "0,0", "-ve", "negative", "neg", "absent", "nil", "none", "never",
                "non"})
# fmt: on

_NUMBER = r"\d+(?:[.,٫]\d*)?|[.,٫]\d+"
# Thousands are taken as such only where nothing else can be meant: 1,234.5, 1.234,5 and 1 234.
_GROUPED = r"\d{1,2}(?:,\d{3}\.\d+|\.\d{3},\d+| \d{3}(?:[.,]\d+)?)"
_SIGNED = rf"[+-]?(?:{_GROUPED}|(?:{_NUMBER})(?:e[+-]?\d{{1,2}})?)"
_BARE = re.compile(_SIGNED)
_QUANTITY = re.compile(rf"(?P<comparator>[<>]?)=?\s*(?P<number>{_SIGNED})\s*(?P<unit>\D.*)?")
_FEET = re.compile(rf"(\d)\s*(?:'|’|′|ft|feet|foot)\.?\s*(?:({_NUMBER})\s*(?:\"|”|''|′′|in|ins|inch|inches)?)?")
_PRESSURE = re.compile(r"([^/\\]+?)\s*(?:[/\\]|(?<=\d\d)-(?=\d\d))([^/\\]+(?:/[Hh]g)?)")
_ROUGHLY = re.compile(
    r"^(?:about|abt|approx|approximately|around|circa|ca|c|est|~|≈)\.?\s*(?=\d)|(?<=\d)\s*\+$|\s+old$"
)
_INFANT_AGE = re.compile(r"(\d{1,3})\s*(mo|mos|mths?|months?|wks?|weeks?|days?)")
_INVISIBLE = dict.fromkeys(map(ord, "\0\u200b\u200e\u200f\u2060\ufeff")) | {ord("−"): "-"}


class Refused(ValueError):
    """The value cannot be right. The message names the cause and is fit to show."""


class Impossible(Refused):
    """The value was understood, but nobody can have it."""


def parse(measure: Measure, text: str, unit: str | None = None) -> Value | None:
    """None for a blank. A unit written in the text outranks `unit`, which a measure of one unit does not need."""
    if len(text.strip()) > MAX_LENGTH:
        raise Refused(_("%(measure)s is too long to be a value.") % {"measure": measure.name})
    plain = _plain(text)
    if plain in BLANKS:
        return None
    if measure.kind == Kind.NUMBER:
        if plain in ("nil", "none") and measure.possible[0] > 0:
            return None
        quantity = _read_quantity(measure, plain, unit)
        require_possible(measure, quantity)
        return quantity
    plain = plain.removesuffix(".")
    if measure.kind == Kind.YES_NO:
        if plain in YES or plain in NO:
            return plain in YES
        if plain in (answers := OTHER_ANSWERS.get(measure.key, {})):
            return answers[plain]
        expected = _("yes or no")
    else:
        for choice in measure.choices:
            if _words(re.sub(r"(?<=\d)[.,]0$", "", plain)) in map(
                _words, (choice.code, choice.label, *choice.spellings)
            ):
                return choice.code
        expected = ", ".join(choice.code for choice in measure.choices)
    raise Refused(
        _("%(measure)s “%(text)s” is not understood. Use %(expected)s.")
        % {"measure": measure.name, "text": text.strip(), "expected": expected}
    )


def is_blank(text: str) -> bool:
    return _plain(text) in BLANKS


def bare_number(text: str) -> Decimal | None:
    """The number, if the text is a number and nothing else."""
    plain = _plain(text)
    return _decimal(plain) if len(plain) <= MAX_LENGTH and _BARE.fullmatch(plain) else None


def split_pressure(text: str) -> tuple[str, str] | None:
    """'140/90' as its two halves, or None if it is not written that way."""
    match = _PRESSURE.fullmatch(unicodedata.normalize("NFKC", text).strip())
    return (match[1].strip(), match[2].strip()) if match else None


def find_unit(measure: Measure, spelling: str) -> Unit | None:
    wanted = _unit_key(spelling)
    return next((u for u in measure.units if wanted in map(_unit_key, (u.code, u.ucum, *u.spellings))), None)


def require_possible(measure: Measure, quantity: Quantity) -> None:
    base = measure.to_base(quantity)
    if _within(base, measure.possible) and not quantity.comparator:
        return
    shown = {"measure": measure.name, "value": measure.show(quantity)}
    if not _within(base, measure.possible):
        low, high = (measure.number(measure.from_base(bound, quantity.unit)) for bound in measure.possible)
        hint = unit_hint(measure, quantity) or _("It must be from %(low)s to %(high)s.") % {"low": low, "high": high}
        raise Impossible(_("%(measure)s %(value)s is not possible.") % shown + " " + hint)
    low_end, high_end = measure.off_scale or (float("-inf"), float("inf"))
    if (quantity.comparator == "<" and base > low_end) or (quantity.comparator == ">" and base < high_end):
        raise Refused(_("%(measure)s %(value)s is not exact enough. Enter the number.") % shown)


def is_likely(measure: Measure, quantity: Quantity) -> bool:
    if own_range := measure.unit(quantity.unit).likely:
        return _within(float(quantity.value), own_range)
    return _within(measure.to_base(quantity), measure.likely)


def unit_hint(measure: Measure, quantity: Quantity) -> str:
    """Name another unit in which this number would be an ordinary value."""
    for unit in measure.units:
        other = Quantity(quantity.value, unit.code)
        if unit.code != quantity.unit and is_likely(measure, other):
            return _("Did you mean %(value)s?") % {"value": measure.show(other)}
    return ""


def _read_quantity(measure: Measure, text: str, unit: str | None) -> Quantity:
    shown = {"measure": measure.name, "text": text}
    if measure.meter_range and text in ("hi", "high", "lo", "low"):
        is_high = text.startswith("h")
        bound = measure.from_base(measure.meter_range[is_high], unit or measure.units[0].code)
        return Quantity(bound.value, bound.unit, ">" if is_high else "<")
    if measure.key == "height" and (feet := _FEET.fullmatch(text)) and (inches := _decimal(feet[2] or "0")) < 12:
        return Quantity(int(feet[1]) * 12 + inches, "in")
    if measure.key == "age":
        text = _ROUGHLY.sub("", text)
        if infant := _INFANT_AGE.fullmatch(text):
            return Quantity(Decimal(int(infant[1]) // {"m": 12, "w": 52, "d": 365}[infant[2][0]]), "years")
    match = _QUANTITY.fullmatch(text)
    if not match or (match["unit"] and not re.search(r"[^\d\W]|[%\"]", match["unit"])):
        raise Refused(_("%(measure)s “%(text)s” is not a number.") % shown)
    shown["units"] = ", ".join(known.code for known in measure.units)
    if match["unit"]:
        if not (written := find_unit(measure, match["unit"])):
            raise Refused(_("%(measure)s “%(text)s” is not a number in %(units)s.") % shown)
        unit = written.code
    elif unit is None:
        if len(measure.units) > 1:
            raise Refused(_("%(measure)s “%(text)s” needs a unit: %(units)s.") % shown)
        unit = measure.units[0].code
    quantity = Quantity(_decimal(match["number"]), unit, cast(Comparator, match["comparator"]))
    if re.fullmatch(r"[1-9],\d{3}", match["number"]):
        thousands = Quantity(quantity.value * 1000, unit)
        if _within(measure.to_base(thousands), measure.possible):
            raise Refused(_("%(measure)s “%(text)s” could be thousands or decimals. Leave the comma out.") % shown)
    return quantity


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).translate(_INVISIBLE).strip().casefold()


def _decimal(digits: str) -> Decimal:
    # Four places are stored; they also absorb a spreadsheet's 6.999999999.
    ungrouped = re.sub(r" |[.,](?=\d{3}[.,])", "", digits)
    return Decimal(f"{Decimal(re.sub('[,٫]', '.', ungrouped)):.4f}")


def _within(value: float, bounds: Range) -> bool:
    return bounds[0] <= value <= bounds[1]


def _words(text: str) -> str:
    return re.sub(r"[\s_]+|(?<=\w)-(?=\w)", " ", text.casefold())


def _unit_key(text: str) -> str:
    return re.sub(r"[\s/_.^()]|per\b", "", unicodedata.normalize("NFKC", text).casefold().replace("μ", "u"))
