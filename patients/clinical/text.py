"""Translation for code that may not import Django. The web application plugs its own translator in at start-up."""

from collections.abc import Callable

_translate: Callable[[str], str] = str


def use_translator(translate: Callable[[str], str]) -> None:
    global _translate
    _translate = translate


def gettext(message: str) -> str:
    return _translate(message)


def gettext_noop(message: str) -> str:
    """Mark a constant for translation; pass it through gettext where it is shown."""
    return message
