"""The outcome column -> classes."""

import re
from dataclasses import dataclass
from unicodedata import normalize

import numpy as np
import pandas as pd

from mlops.ml.data import Action, CannotTrain, Cause, Finding, Integers
from mlops.ml.limits import FEWEST_IN_CLASS, MOST_CLASSES, require_enough_rows
from patients.clinical.parsing import NO, YES, is_blank
from patients.clinical.text import gettext as _

STRAY_SHARE = 0.02
_UNDECIDED = frozenset({"pending", "awaited", "not tested", "not sure", "don't know", "refused", "missing"})


class NeedsPositive(CannotTrain):
    def __init__(self, message: str, options: list[str]) -> None:
        super().__init__(message)
        self.options = options


@dataclass(frozen=True)
class Outcome:
    classes: tuple[str, ...]
    labels: Integers  # -1 for a row that has none
    findings: tuple[Finding, ...]


def plain_answer(cell: object) -> str:
    """One spelling for “Yes”, “ yes” and “YES”, and for 2 and “2.0”. Empty if the answer is not known."""
    text = " ".join(normalize("NFKC", str(cell)).casefold().split())
    return "" if is_blank(text) or text in _UNDECIDED else re.sub(r"(?<=\d)[.,]0+$", "", text)


def read_outcome(name: str, cells: pd.Series[str], positive: str = "") -> Outcome:
    """With `positive`, that value against all the rest. Without, yes against no, or one class for each value."""
    spellings = {cell: plain_answer(cell) for cell in cells.value_counts().index}
    shown = {plain: str(cell).removesuffix(".0") for cell, plain in reversed(spellings.items())}
    answers = cells.map(spellings).replace("", None)
    wanted = plain_answer(positive)
    for family in (YES, NO):  # “Y” and “yes” are one answer, and so are “1” and “yes” among nothing but yes and no
        is_yes_no = answers.dropna().isin(YES | NO).mean() >= 1 - STRAY_SHARE
        members = [plain for plain in shown if plain in family and (is_yes_no or plain.isalpha())]
        if members:
            commonest = answers[answers.isin(members)].mode()[0]
            answers = answers.mask(answers.isin(members), commonest)
            wanted = commonest if wanted in family and (is_yes_no or wanted.isalpha()) else wanted
    counts = answers.value_counts()
    listed = ", ".join(f"{shown[str(plain)]} ({count:,})" for plain, count in counts.head(MOST_CLASSES).items())
    said = {"label": name, "values": listed, "positive": positive}
    _require_classes(counts, said)
    strays = counts[(counts < FEWEST_IN_CLASS) & (counts.index != wanted)]
    if len(counts) - len(strays) >= 2 and strays.sum() <= STRAY_SHARE * counts.sum():
        counts = counts.drop(strays.index)
    kept = sorted(map(str, counts.index), key=_mildest_first)
    if positive and wanted not in kept:
        raise CannotTrain(_("No row's “%(label)s” is “%(positive)s”. Its values are: %(values)s.") % said)
    if not positive and len(kept) == 2 and not (kept[0] in NO and kept[1] in YES):
        message = _("“%(label)s” holds %(values)s. Say which value means that a person has the condition.") % said
        raise NeedsPositive(message, [shown[plain] for plain in kept])
    classes = [[plain for plain in kept if plain != wanted], [wanted]] if positive else [[plain] for plain in kept]
    codes = {plain: code for code, members in enumerate(classes) for plain in members}
    labels = np.asarray(answers.map(codes).fillna(-1), np.intp)
    names = tuple(_(" or ").join(shown[plain] for plain in members) for members in classes)
    for class_name, size in zip(names, np.bincount(labels[labels >= 0]), strict=True):
        if size < FEWEST_IN_CLASS:
            message = _(
                "“%(label)s” is “%(value)s” in only %(count)d of the rows. Each class needs at least %(least)d."
            )
            raise CannotTrain(message % {**said, "value": class_name, "count": size, "least": FEWEST_IN_CLASS})
    return Outcome(names, labels, _unlabelled(name, cells[labels < 0]))


def _require_classes(counts: pd.Series[int], said: dict[str, str]) -> None:
    if counts.empty:
        raise CannotTrain(_("“%(label)s” is empty in every row, so there is no outcome to learn.") % said)
    require_enough_rows(int(counts.sum()))
    if len(counts) == 1:
        message = _("“%(label)s” has only one class: %(values)s. A model needs people with and without the condition.")
        raise CannotTrain(message % said)
    if (
        counts.iloc[MOST_CLASSES:].sum() > STRAY_SHARE * counts.sum()
        or (counts >= FEWEST_IN_CLASS).sum() > MOST_CLASSES
    ):
        message = _("“%(label)s” has %(count)d different values. An outcome may have %(most)d classes at most.")
        raise CannotTrain(message % {**said, "count": len(counts), "most": MOST_CLASSES})


def _mildest_first(plain: str) -> tuple[int, float, str]:
    if re.fullmatch(r"-?\d+(\.\d+)?", plain):
        return 1, float(plain), plain
    return 0 if plain in NO or plain == "normal" else 2 if plain in YES or plain.startswith("diabet") else 1, 0, plain


def _unlabelled(name: str, cells: pd.Series[str]) -> tuple[Finding, ...]:
    if cells.empty:
        return ()
    values = ", ".join(
        f"{str(cell)[:30]} ({count:,})" for cell, count in cells.fillna(_("empty")).value_counts().head(5).items()
    )
    message = _(
        "Rows whose “%(label)s” is unknown or a stray value are left out, never counted as negative: %(values)s."
    )
    return (Finding(Cause.UNLABELLED_ROWS, Action.NOTED, message % {"label": name, "values": values}),)
