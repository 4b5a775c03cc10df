from datetime import timedelta

import pytest

from tests.support.api import Rest, codes
from tests.support.records import add_visit, register


def walk(rest, path, between=lambda: None):
    found = []
    while path:
        page = rest.get(path)
        found += [row["id"] for row in page["results"]]
        path = page["next"]
        between()
    return found


def test_rows_added_meanwhile_do_not_shift_the_pages(nurse):
    women = [str(register(nurse).uuid) for _ in range(6)]
    register(nurse, sex="male")
    assert walk(Rest(nurse), "patients/?sex=female&limit=2", lambda: register(nurse)) == women[::-1]


def test_a_date_filter_lists_by_date(nurse):
    patient, today = register(nurse), nurse.facility.today()
    visits = [add_visit(nurse, patient, days_ago=days, pulse=70) for days in (2, 9, 1, 2, 3, 2, 0)]
    path = f"visits/?limit=2&date_from={today - timedelta(days=3)}&date_to={today - timedelta(days=1)}"
    assert walk(Rest(nurse), path) == [str(visits[place].origin) for place in (2, 5, 3, 0, 4)]


@pytest.mark.parametrize(
    "query", ["limit=0", "limit=201", "cursor=x", "date_from=1/2/24", "patient=", "limit=1&limit=2"]
)
def test_a_bad_filter_is_refused_and_not_ignored(nurse, query):
    assert list(codes(Rest(nurse).get(f"visits/?{query}", 400))) == [query.partition("=")[0]]
