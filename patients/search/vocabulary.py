"""The distinct words of all names, as hashes: which of them a typed word may stand for."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from clinic.crypto.keys import search_hash
from patients.models import WordKey
from patients.models.integers import insert_integers
from patients.search import terms


def add(words: Collection[str]) -> None:
    hashes = {search_hash(word): word for word in words}
    known = WordKey.objects.filter(key__any_of=[search_hash(terms.exact_key(word)) for word in words])
    new = hashes.keys() - set(known.values_list("word", flat=True))
    insert_integers(WordKey, ((search_hash(key), word) for word in new for key in terms.keys_of(hashes[word])))


def completions(start: str) -> set[int]:
    """The word itself, and those that begin with it."""
    key = search_hash(start)
    return {key, *WordKey.objects.filter(key=key).values_list("word", flat=True)}


def spellings(words: Iterable[str], *, loosely: bool) -> dict[str, set[int]]:
    """Each word and the known words one slip away; `loosely`, also its longer, shorter and like-sounding forms."""
    found = {word: {search_hash(word)} for word in words}
    askers = defaultdict(list)
    for word in found:
        for key in terms.slip_keys(word) | (terms.sound_keys(word) | terms.part_keys(word) if loosely else set()):
            askers[search_hash(key)].append(word)
    for asked, known in WordKey.objects.filter(key__any_of=list(askers)).values_list("key", "word"):
        for word in askers[asked]:
            found[word].add(known)
    return found
