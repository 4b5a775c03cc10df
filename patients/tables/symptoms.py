"""Symptoms written in words, such as “c/o thirst, passing much urine x 2 weeks”."""

import re
from dataclasses import dataclass
from functools import lru_cache

from anyascii import anyascii

from patients.clinical.parsing import NO, YES, is_blank

# By the measure that each answers: those that a flag or danger rule reads.
_WORDINGS = {
    "thirst": r"thirst[a-z]*|pol[iy]dip?s[a-z]*|drink(s|ing) (a lot|much)( of water)?|(mucha )?sed|soif",
    "polyuria": r"pol[iy]uri[a-z]*|(frequent|excessive|increased) (urination|micturition|urine)|urinary frequency"
    r"|(urinat|pee)(s|es|ing) (a lot|often|frequently|much)|pass(es|ing) (much|a lot of) urine",
    "weight_loss": r"(weight|wt) ?loss|(loss of|losing|lost) (weight|wt)|per(dida|te|da) de (peso|poids)"
    r"|amaigrissement",
    "ketoacidosis_signs": r"dka|ketoacidosis|fruity breath",
    "foot_ulcer": r"foot ulcers?",
    "chest_pain": r"chest pains?|dolor (toracico|de pecho)|douleur thoracique",
    "stroke_signs": r"slurred speech|facial droop",
    "vision_loss": r"(vision|sight) loss|loss of (vision|sight)",
    "pressure_symptoms": r"severe headaches?|breathless(ness)?|short(ness)? of breath|confus(ed|ion)",
}
MEASURES_TOLD = tuple(_WORDINGS)
_SYMPTOM = re.compile(r"\b(?:" + "|".join(f"(?P<{key}>{wording})" for key, wording in _WORDINGS.items()) + r")\b")
_BETWEEN_PHRASES = re.compile(r"[,;.+&\n]|\b(?:and|but|with|y|et)\b")
_DENIAL = re.compile(r"(no|not|nil|denies|denied|without|sin|sans|pas de)( any)? @((/| or | nor )@)*|@ (no|nil|denied)")
# Words that leave no doubt about the rest of a phrase, and complaints and remarks that no rule reads.
_HARMLESS = re.compile(
    r"@|\b(c/o|complains of|has|very|excessive|increased|unusual|unexplained|sudden|severe|mild|infected|yes|x|for"
    r"|\d+|days?|weeks?|wks?|months?|at night|headaches?|cough|fever|tired(ness)?|fatigue|dizz(y|iness)|back pain"
    r"|blurr(ed|y) vision|hunger|polyphagia|referred|routine|screening|asymptomatic|well|nad|nil|none"
    r"|no (complaints?|symptoms?))\b"
)


@dataclass(frozen=True)
class Told:
    keys: frozenset[str] = frozenset()  # what the person has. A denial is left unknown, which is never reassuring.
    is_clear: bool = True  # no word is left that could change or add to that


def may_name_a_symptom(cell: str) -> bool:
    """Quicker than reading it."""
    return bool(_SYMPTOM.search(anyascii(cell).casefold()))


@lru_cache(maxsize=4096)
def read_symptoms(cell: str) -> Told:
    plain = anyascii(cell).casefold().strip()
    if is_blank(plain) or plain in NO or plain in YES:
        return Told(is_clear=plain not in YES)
    keys: set[str] = set()
    is_clear, after_denial = True, False
    for phrase in _BETWEEN_PHRASES.split(plain):
        found = {str(match.lastgroup) for match in _SYMPTOM.finditer(phrase)}
        rest = " ".join(re.sub(r"[:()-]", " ", _SYMPTOM.sub("@", phrase)).split())
        if _DENIAL.fullmatch(rest):
            after_denial = True
            continue
        keys |= found
        # “Denies thirst, polyuria” may deny both.
        is_clear &= not re.search(r"[\w?]", _HARMLESS.sub("", rest)) and not (found and after_denial)
    return Told(frozenset(keys), is_clear)
