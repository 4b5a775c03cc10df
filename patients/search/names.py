"""Typed words -> the search terms that a patient must hold. Each term looked up may cost a read from the disk."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache

from clinic.crypto.keys import search_hash
from patients.search import index, terms, vocabulary

_MOST_PAIRS, _MOST_MISSPELT_PAIRS = 100, 400
_FEW = 60

Needs = Sequence[Collection[int]]  # a term from each; the first is looked up, and its holders are checked for the rest


def widening(typed: Sequence[str]) -> Iterator[Needs]:
    """The whole name, then words, beginnings and misspellings."""
    yield [[index.whole_name(map(search_hash, typed))]]
    words = [word for word in typed if len(word) >= terms.SHORTEST_PREFIX] or typed
    yield _paired([{search_hash(word)} for word in words])
    completions = cache(vocabulary.completions)
    if len(words) > 1:  # as it is typed: only the last word is unfinished
        yield beginning_with(words[-1:], completions, whole=words[:-1])
    yield beginning_with(words, completions)
    longer, letters = _without_two_letters(words) if len(words) > 1 else (words, "")
    misspelt = vocabulary.spellings(longer, loosely=False)
    near = {word: misspelt[word] | (completions(word) if len(completions(word)) <= _FEW else set()) for word in longer}
    readings = sorted(near.values(), key=len)
    if letters:  # which may be a whole name, such as Li
        yield _paired([*readings, {search_hash(letters)}])
    if letters or len(longer) == 1 or len(readings[0]) * len(readings[1]) <= _MOST_MISSPELT_PAIRS:
        yield _paired(readings, letters)
    else:  # short words, one of which is taken to begin as typed
        one, other = sorted(near, key=lambda word: len(near[word]))[:2]
        yield [index.beside_start(near[one], other) | index.beside_start(near[other], one), *readings]


def beginning_with(
    starts: Sequence[str], completions: Callable[[str], set[int]] = vocabulary.completions, whole: Sequence[str] = ()
) -> Needs:
    longer, letters = _without_two_letters(starts) if len(starts) + len(whole) > 1 else (starts, "")
    known = {word: {search_hash(word)} for word in whole} | {start: completions(start) for start in longer}
    words = sorted(known, key=lambda word: len(known[word]))
    readings = [known[word] for word in words]
    if letters or len(words) == 1 or len(readings[0]) * len(readings[1]) <= _MOST_PAIRS:
        return _paired(readings, letters)
    if len(words[0]) == index.FIRST_LETTERS <= len(words[1]):
        return [[index.first_letters(*words[:2])], *readings]
    return _paired(readings, words[1])


def _without_two_letters(starts: Sequence[str]) -> tuple[Sequence[str], str]:
    """Two letters begin thousands of words, which need not be read."""
    letters = next((start for start in starts if len(start) == terms.SHORTEST_PREFIX), "")
    return [start for start in starts if start != letters], letters


def _paired(readings: Needs, start: str = "") -> Needs:
    """The least ambiguous word is looked up together with the start of another word, or else with the next."""
    first, *others = sorted(readings, key=len)
    if start:
        return [index.beside_start(first, start), *others]
    return [index.pairs(first, others[0]), *others[1:]] if others else [first]
