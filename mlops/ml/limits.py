"""How small and how large a table for training may be. It is held in memory whole."""

from mlops.ml.data import CannotTrain
from patients.clinical.text import gettext as _
from patients.tables.limits import MEGABYTE, Limits

FEWEST_ROWS, FEWEST_IN_CLASS, MOST_CLASSES = 50, 10, 10
LARGEST_FILE = 50 * MEGABYTE  # as uploaded
LIMITS = Limits(text_bytes=200 * MEGABYTE, rows=500_000, columns=200)


def require_enough_rows(count: int) -> None:
    if count < FEWEST_ROWS:
        message = _(
            "The table is too small: training needs at least %(least)d rows with an outcome, and it has %(count)d."
        )
        raise CannotTrain(message % {"count": count, "least": FEWEST_ROWS})
