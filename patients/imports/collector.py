import gc
from collections.abc import Iterator
from contextlib import contextmanager

_USUAL = gc.get_threshold()


@contextmanager
def few_collections() -> Iterator[None]:
    """Or Python's collector would search a whole file's rows again and again: a third of the import's time."""
    gc.set_threshold(100_000, 50, 100)
    try:
        yield
    finally:
        gc.set_threshold(*_USUAL)
