"""Beat's whole schedule. It needs neither the database nor a file that a power cut could damage."""

import logging
from typing import Any

from celery import beat

from clinic.celery import SWEEP_TASK_NAME

SWEEP_SECONDS = 3
logger = logging.getLogger(__name__)


class Scheduler(beat.Scheduler):
    def tick(self, *_: Any, **__: Any) -> float:
        """Counts seconds and not the time of day, which would stop the sweep when someone puts the clock back."""
        try:
            self.app.send_task(SWEEP_TASK_NAME, ignore_result=True)
        except Exception as error:
            logger.warning("The broker cannot be reached: %s", type(error).__name__)
        return SWEEP_SECONDS
