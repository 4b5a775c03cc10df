"""How names, phones and folder numbers become comparable."""

import re

from anyascii import anyascii

PHONE_TAIL = 7  # the last digits are the same with or without a country code
SHORTEST_PREFIX = 2
SHORTEST_MISSPELLING = 3
MOST_WORDS = 8


def words(name: str) -> list[str]:
    """Ọkafọ and Okafo are one word; any script is compared in its Latin transliteration."""
    plain = re.sub(r"['`]", "", anyascii(name).lower())
    return list(dict.fromkeys(word[:30] for word in re.findall(r"[a-z0-9]+", plain)))[:MOST_WORDS]


def indexed_words(name: str) -> set[str]:
    """Eze-Nwali is also found as Ezenwali."""
    return {*words(name), *words(anyascii(name).replace("-", ""))}


def keys_of(word: str) -> set[str]:
    """What leads to a known word: itself, its beginnings, itself with any one letter open, and its sound."""
    beginnings = (word[:length] for length in range(SHORTEST_PREFIX, len(word)))
    one_open = (f"{word[:cut]}?{word[cut + 1 :]}" for cut in range(len(word)))
    return {exact_key(word), *beginnings, *one_open, *sound_keys(word)}


def exact_key(word: str) -> str:
    return f"={word}"


def slip_keys(typed: str) -> set[str]:
    """Keys of the words from which one letter was changed, left out, added or swapped with the next."""
    keys = set()
    for cut in range(len(typed) + 1) if len(typed) >= SHORTEST_MISSPELLING else ():
        head, tail = typed[:cut], typed[cut:]
        keys |= {f"{head}?{tail[1:]}", f"{head}?{tail}"}
        keys |= {exact_key(head + tail[1:]), exact_key(head + tail[1:2] + tail[:1] + tail[2:])}
    return keys


def part_keys(word: str) -> set[str]:
    """Keys of the words that this one begins or that begin it: Chidi and Chidinma, Ram and Ramkumar."""
    shorter = {exact_key(word[:length]) for length in range(SHORTEST_MISSPELLING, len(word))}
    return shorter | {word} if len(word) >= SHORTEST_MISSPELLING else set()


def sound_keys(word: str) -> set[str]:
    """Mohammed and Muhamad share one, as do Abdul and Abdulrahman. A short word has none: too many sound like it."""
    outline = re.sub(r"(.)\1+", r"\1", word[0] + re.sub("[aeiouwy]", "", word[1:]))[:4]
    return {f"~{outline}"} if len(outline) >= 3 else set()


def digits(text: str) -> str:
    return re.sub(r"\D", "", anyascii(text))


def phones(text: str) -> list[str]:
    """The numbers in a phone or contact field, without trunk or international zeros."""
    found = (digits(match).lstrip("0") for match in re.findall(r"\d[\d ().-]*\d", anyascii(text).replace("(0)", "")))
    return [number for number in found if len(number) >= PHONE_TAIL]


def same_phone(first: str, second: str) -> bool:
    return first.endswith(second) or second.endswith(first)


def contains_phones(known: str, other: str) -> bool:
    """Return whether every phone number in the text `other` is also in the text `known`."""
    return all(any(same_phone(number, own) for own in phones(known)) for number in phones(other))


def phone_term(number: str) -> str:
    return f"phone:{number[-PHONE_TAIL:]}"


def folder_term(text: str) -> str:
    return "folder:" + re.sub(r"[^a-z0-9]", "", anyascii(text).lower())
