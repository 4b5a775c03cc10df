"""Well-formed CSV -> a TextGrid, with no Python step for each row. Whatever is in doubt is left to the `csv` module."""

import numpy as np
from numpy.typing import NDArray

from patients.tables.blocks import CELL_EDGE, TextGrid, is_any_of

Mask = NDArray[np.bool_]

_NEED_PARSING = " '`"  # as a cell's first character: padding, a formula's guard, a code fence


def cut(text: str, separator: str, first_line: int) -> tuple[TextGrid, int] | None:
    """The rows in some whole lines, and the number of those lines. None unless all rows are sound and equally wide."""
    if chr(CELL_EDGE) in text:
        return None
    ended = text if text.endswith("\n") else f"{text}\n"
    data = np.frombuffer(bytearray(f"\n{ended}".encode()), np.uint8)
    is_quote, is_separator, is_return, is_feed = (data == ord(mark) for mark in ('"', separator, "\r", "\n"))
    quotes = np.flatnonzero(is_quote)
    quoted = np.logical_xor.accumulate(is_quote) if len(quotes) else is_quote
    before_feed = is_return & np.roll(is_feed, -1)
    is_break = (is_feed | is_return) & ~before_feed
    is_edge, unwanted = (is_separator | is_break) & ~quoted, before_feed & ~quoted

    may_touch_a_quote = is_edge | unwanted | is_quote
    opening, closing = quotes[::2], quotes[1::2]
    if len(quotes) % 2 or not (may_touch_a_quote[opening - 1] & may_touch_a_quote[closing + 1]).all():
        return None
    edges, breaks = np.flatnonzero(is_edge), np.flatnonzero(is_break)
    lines = np.flatnonzero(~quoted[breaks])  # on which each row starts
    width = (len(edges) - 1) // (len(lines) - 1)
    if not np.array_equal(edges[::width], breaks[lines]):
        return None
    # Two stray quotation marks, such as ditto marks, look like one cell that holds the rows between them.
    if len(lines) < len(breaks) and _most_in_a_cell(is_separator & quoted, edges) >= width:
        return None

    unwanted[closing] = True
    unwanted[opening] = ~is_quote[opening - 1]  # of a doubled quote, the second stays
    data[edges] = CELL_EDGE
    grid = TextGrid((first_line + lines[:-1]).tolist(), data[~unwanted] if unwanted.any() else data, width)
    return None if is_any_of(grid.data[grid.edges[:-1] + 1], _NEED_PARSING).any() else (grid, len(breaks) - 1)


def _most_in_a_cell(marked: Mask, edges: NDArray[np.intp]) -> int:
    return int(np.bincount(edges.searchsorted(np.flatnonzero(marked))).max(initial=0))
