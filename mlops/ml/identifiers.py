"""Which columns name a person or a record, and which rows belong together."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from mlops.ml.data import Action, Cause, Column, Dataset, Finding, Integers, matrix
from mlops.ml.metrics import Floats
from patients.clinical.text import gettext as _

# fmt: off
_NAMING_WORDS = frozenset({
    "id", "ids", "identifier", "uuid", "guid", "uid", "pid", "mrn", "seqn", "ssn", "nin", "passport", "serial",
    "name", "surname", "firstname", "lastname", "phone", "telephone", "mobile", "email", "address", "unnamed"})
_NUMBERING_WORDS = frozenset({"no", "nr", "nbr", "num", "number", "code", "key", "ref", "#"})
_WHOLE_HEADERS = frozenset({
    "patient", "subject", "participant", "person", "client", "respondent", "record", "folder", "row", "index", "sn"})
# fmt: on
_JOINED_ID = re.compile(rf"({'|'.join(sorted(_WHOLE_HEADERS))}|pat|pt|subj|case|study|visit|user)(id|no|num)")
_DATE = re.compile(r"\d{1,4}[-/. ](\d{1,2}|[a-z]{3,9})[-/. ]\d{2,4}([ t].*)?", re.IGNORECASE)

FEW_VALUES = 12  # a column with no more than this is a category, whatever its name
MANY_VALUES = 30
MOST_CATEGORIES = 200
MOST_ROWS_PER_PERSON = 20
LARGEST_SET = 0.05  # more rows than this share a value by chance or as a placeholder, not by being one person
LARGEST_GROUP = 0.2


def identifier_findings(dataset: Dataset) -> tuple[list[Finding], list[Column]]:
    """A finding for each identifier and date, and those among them that may mark one patient's rows."""
    findings, keys = [], []
    named = [column for column in dataset.columns if not column.about and _is_named_identifier(column)]
    others = [column for column in dataset.columns if not any(column is found for found in named)]
    for column in dataset.columns:
        if column.about or _distinct(column) <= FEW_VALUES:
            continue
        cause, is_key = Cause.IDENTIFIER, True
        if any(column is found for found in named):
            message = _("“%(column)s” is an identifier: it says who a row is, and nothing about their health.")
        elif _holds_dates(column):
            cause, is_key = Cause.DATE, _marks_people(column, others, dataset)
            message = _("“%(column)s” holds dates: a model would learn when rows were written, which will not recur.")
        elif _is_serial(column) or _marks_people(column, others, dataset):
            message = _("“%(column)s” behaves like an identifier: its values number the rows or the people.")
        elif _is_free_text(column):
            message = _("“%(column)s” has too many different texts to learn from, as names, codes and notes do.")
        else:
            continue
        findings.append(Finding(cause, Action.LEFT_OUT, message % {"column": column.name}, column.name))
        if is_key:
            keys.append(column)
    return findings, keys


def group_rows(predictors: Sequence[Column], keys: Sequence[Column]) -> tuple[Integers, list[Finding]]:
    """A number for each row, shared by repeats of a row and by rows with the same identifier."""
    groups = _without_large_sets(_row_codes(matrix(tuple(predictors))))
    findings = []
    if repeats := len(groups) - len(np.unique(groups)):
        message = _(
            "%(count)s rows repeat another row. Each stays in one fold with its repeats, "
            "so that no model is tested on a row that it has already seen."
        )
        findings.append(Finding(Cause.REPEATED_ROWS, Action.GROUPED, message % {"count": f"{repeats:,}"}))
    for key in sorted(keys, key=_distinct, reverse=True):
        people = _without_large_sets(np.where(key.known, _row_codes(key.values[:, None]), -1), are_people=True)
        repeats = len(people) - len(np.unique(people))
        joined = _join(groups, people)
        if repeats and np.bincount(joined).max() <= max(LARGEST_GROUP * len(joined), int(np.bincount(groups).max())):
            groups = joined
            message = _("%(count)s rows share their “%(column)s” with an earlier row. Such rows stay in one fold.")
            shown = {"count": f"{repeats:,}", "column": key.name}
            findings.append(Finding(Cause.REPEATED_PATIENTS, Action.GROUPED, message % shown, key.name))
    return groups, findings


def _distinct(column: Column) -> int:
    return len(pd.unique(column.values[column.known]))


def _is_whole(column: Column) -> bool:
    return bool((column.values[column.known] % 1 == 0).all())


def _is_named_identifier(column: Column) -> bool:
    words = re.findall(r"[^\W\d_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column.name).casefold())
    if _distinct(column) <= FEW_VALUES:
        return False
    if _NAMING_WORDS.intersection(words) or "".join(words) in _WHOLE_HEADERS or _JOINED_ID.fullmatch("".join(words)):
        return _is_whole(column)
    # "Number of visits" and "num_medications" count things, and many people share each count.
    is_varied = _distinct(column) * MOST_ROWS_PER_PERSON >= column.known.sum() and _distinct(column) >= MANY_VALUES
    counts_things = "of" in words or words[:1] in (["num"], ["number"])
    return bool(_NUMBERING_WORDS.intersection(words) and not counts_things and is_varied and _is_whole(column))


def _holds_dates(column: Column) -> bool:
    sample = column.feature.categories[:200]
    return bool(sample) and sum(bool(_DATE.fullmatch(text)) for text in sample) >= 0.9 * len(sample)


def _is_free_text(column: Column) -> bool:
    texts = len(column.feature.categories)
    are_codes = all(re.search(r"\d\d", text) for text in column.feature.categories)
    rows_each = MOST_ROWS_PER_PERSON if are_codes else 5
    return texts > MOST_CATEGORIES or (texts >= MANY_VALUES and texts * rows_each >= int(column.known.sum()))


def _is_serial(column: Column) -> bool:
    """Whole numbers that count up the file, or that hardly repeat and fill their range or have one great length."""
    values = column.values[column.known]
    distinct = _distinct(column)
    if column.feature.categories or not _is_whole(column) or distinct < MANY_VALUES:
        return False
    low, high, steps = values.min(), values.max(), np.diff(values)
    if distinct < 0.95 * len(values):  # 1, 1, 2, 2, 2, 3, but not a file that is sorted by age
        return bool(
            np.isin(steps, (0, 1)).all() and not 1 < low < 100 and distinct * MOST_ROWS_PER_PERSON >= len(values)
        )
    same_length = low >= 1e4 and len(f"{low:.0f}") == len(f"{high:.0f}")
    return bool(same_length or high - low < 3 * distinct or (steps > 0).all())


def _marks_people(column: Column, others: Sequence[Column], dataset: Dataset) -> bool:
    """Whether rows that share a value also share unrelated facts, as one person's visits share a sex and a height."""
    distinct = _distinct(column)
    if distinct < MANY_VALUES or distinct * MOST_ROWS_PER_PERSON < column.known.sum() or not _is_whole(column):
        return False
    facts = np.column_stack([*(other.values for other in others if other is not column), dataset.labels])
    order = np.flatnonzero(column.known)[np.argsort(column.values[column.known], kind="stable")]
    values, facts = column.values[order], np.nan_to_num(facts[order], nan=np.inf)
    agrees = facts[1:] == facts[:-1]
    same_value = values[1:] == values[:-1]
    pairs = same_value & ~agrees.all(axis=1)  # a copied row agrees in every column, identifier or not
    if pairs.sum() < MANY_VALUES:
        return False
    # Neighbouring values are the yardstick, so that what merely follows from a measurement does not count.
    within, between = agrees[pairs].mean(axis=0), agrees[~same_value].mean(axis=0)
    shared = ((1 - between) * pairs.sum() >= 15) & (within - between >= 0.9 * (1 - between))
    return bool(shared.sum() >= 2 or shared[-1])  # a shared outcome is enough, since a model could memorise it


def _row_codes(values: Floats) -> Integers:
    hashes = pd.util.hash_pandas_object(pd.DataFrame(values), index=False)
    return np.asarray(pd.factorize(hashes)[0])


def _without_large_sets(codes: Integers, *, are_people: bool = False) -> Integers:
    """Give a code of its own to each row that has none (-1) or shares one with too many."""
    sizes = np.bincount(codes + 1)
    usual = np.median(sizes[1:]) if are_people else 0  # in a study of few people, each has many rows
    alone = (codes < 0) | (sizes[codes + 1] > max(10, LARGEST_SET * len(codes), 5 * usual))
    return np.asarray(pd.factorize(np.where(alone, -1 - np.arange(len(codes)), codes))[0])


def _join(first: Integers, second: Integers) -> Integers:
    size = len(first)
    links = coo_array((np.ones(size), (first, second + size)), shape=(2 * size, 2 * size))
    return np.asarray(pd.factorize(connected_components(links, directed=False)[1][first])[0])
