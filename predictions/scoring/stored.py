"""Checks on an additive model's JSON, which may come from another clinic."""

import json
from itertools import pairwise
from typing import Any

from patients.clinical.text import gettext as _

FORMAT, VERSION = "diascreen-additive", 1
MAX_SUBMODELS, MAX_TERMS, MAX_KNOTS, MAX_NAME, MAX_CARD = 8, 5000, 256, 500, 1_000_000
MAX_LOG_ODDS, MAX_KNOT, MIN_KNOT_GAP = 1000, 1e30, 1e-30  # within these, no sum or slope can overflow
CARD_TEXTS = ("name", "outcome", "population", "credit")


class InvalidModel(ValueError):
    """The message names the cause and is fit to show."""


def require_valid(data: Any) -> None:
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise InvalidModel(_("This is not a DiaScreen model."))
    if type(data.get("version")) is not int or data["version"] != VERSION:
        raise InvalidModel(
            _("This model is not in format version %(version)d, the one that is read here.") % {"version": VERSION}
        )
    _object(data, "model", ("format", "version", "card", "cutoffs", "submodels"))
    _card(data["card"])
    _object(data["cutoffs"], "cutoffs", ("medium", "high"))
    for band, risk in data["cutoffs"].items():
        _number(risk, f"cutoffs.{band}", 1)
    for place, submodel in _list(data["submodels"], "submodels", 1, MAX_SUBMODELS):
        _submodel(submodel, place)
    if data["submodels"][-1]["requires"]:
        raise _fault("submodels", _("the last must require no input, so that every row has a score"))


def _submodel(data: Any, place: str) -> None:
    _object(data, place, ("name", "requires", "intercept", "terms"))
    _name(data["name"], f"{place}.name")
    _number(data["intercept"], f"{place}.intercept", MAX_LOG_ODDS)
    for inner, name in _list(data["requires"], f"{place}.requires", 0, MAX_TERMS):
        _name(name, inner)
    for inner, term in _list(data["terms"], f"{place}.terms", 0, MAX_TERMS):
        _object(term, inner, ("effect",), optional=("times",))
        for role, table in term.items():
            _table(table, f"{inner}.{role}")


def _table(data: Any, place: str) -> None:
    _object(data, place, ("input", "knots", "values", "blank"))
    _name(data["input"], f"{place}.input")
    _number(data["blank"], f"{place}.blank", MAX_LOG_ODDS)
    for key, limit in (("knots", MAX_KNOT), ("values", MAX_LOG_ODDS)):
        for inner, number in _list(data[key], f"{place}.{key}", 1, MAX_KNOTS):
            _number(number, inner, limit)
    if len(data["knots"]) != len(data["values"]):
        raise _fault(place, _("it needs one value for each knot"))
    if any(float(upper) - float(lower) < MIN_KNOT_GAP for lower, upper in pairwise(data["knots"])):
        raise _fault(f"{place}.knots", _("each must be greater than the one before"))


def _card(card: Any) -> None:
    if not isinstance(card, dict):
        raise _fault("card", _("it must be an object"))
    try:
        size = len(json.dumps(card, allow_nan=False))
    except TypeError, ValueError, RecursionError:
        raise _fault("card", _("it must be plain JSON with finite numbers")) from None
    if size > MAX_CARD:
        raise _fault("card", _("it is longer than %(most)d characters") % {"most": MAX_CARD})
    texts = [(f"card.{key}", card[key]) for key in CARD_TEXTS if key in card]
    for place, text in texts + _list(card.get("limits", []), "card.limits", 0, MAX_TERMS):
        if not isinstance(text, str):
            raise _fault(place, _("it must be text"))


def _object(data: Any, place: str, keys: tuple[str, ...], optional: tuple[str, ...] = ()) -> None:
    if not isinstance(data, dict):
        raise _fault(place, _("it must be an object"))
    if absent := [key for key in keys if key not in data]:
        raise _fault(place, _("“%(key)s” is missing") % {"key": absent[0]})
    if unknown := [key for key in data if key not in keys + optional]:
        raise _fault(place, _("“%(key).60s” is not part of the format") % {"key": unknown[0]})


def _list(data: Any, place: str, fewest: int, most: int) -> list[tuple[str, Any]]:
    if not isinstance(data, list) or not fewest <= len(data) <= most:
        raise _fault(place, _("it must be a list of %(fewest)d to %(most)d items") % {"fewest": fewest, "most": most})
    return [(f"{place}[{index}]", item) for index, item in enumerate(data)]


def _number(data: Any, place: str, limit: float) -> None:
    if isinstance(data, bool) or not isinstance(data, int | float) or not abs(data) <= limit:
        raise _fault(place, _("it must be a number of size at most %(limit)g") % {"limit": limit})


def _name(data: Any, place: str) -> None:
    if not isinstance(data, str) or not 0 < len(data) <= MAX_NAME:
        raise _fault(place, _("it must be text of 1 to %(most)d characters") % {"most": MAX_NAME})


def _fault(place: str, problem: str) -> InvalidModel:
    return InvalidModel(_("The model is not valid at %(place)s: %(problem)s.") % {"place": place, "problem": problem})
