from pathlib import Path

import pytest

from patients.imports import running, services
from patients.imports.source import Choices
from tests.support.records import run_jobs


@pytest.fixture
def registers():
    return Path(__file__).parent / "registers"


@pytest.fixture
def start(nurse):
    """Upload, preview and commit as the pages do. The import's job is left waiting."""

    def start_(content, by=nurse, **choices):
        content = content.read_bytes() if isinstance(content, Path) else content
        run = services.upload(
            by=by, name="register.csv", content=content.encode() if isinstance(content, str) else content
        )
        services.choose(by=by, run=run, choices=Choices(**choices))
        run_jobs()
        run.refresh_from_db()
        assert run.preview_json, run.job.error
        preview = running.outcome_of(run)
        services.commit(by=by, run=run, confirm_unusual=True)
        run.refresh_from_db()
        run.preview = preview
        return run

    return start_


@pytest.fixture
def bring_in(start):
    """Import a file to the end, and check that its preview told the truth."""

    def bring_in_(content, **options):
        run = start(content, **options)
        run_jobs()
        run.refresh_from_db()
        assert run.stage == "done", run.job.error
        outcome = running.outcome_of(run)
        assert +outcome.counts == +run.preview.counts
        assert outcome.rejected == run.preview.rejected
        outcome.run = run
        outcome.added = tuple(outcome.counts[name] for name in ("patients", "visits", "results", "rejected"))
        return outcome

    return bring_in_


@pytest.fixture
def undo(nurse):
    def undo_(run, by=nurse):
        services.undo(by=by, run=run)
        run_jobs()
        run.refresh_from_db()
        assert run.stage == "undone", run.job.error

    return undo_
