import pytest

from patients.tables.frames import read_frames
from patients.tables.limits import TableError
from patients.tables.proposal import propose
from patients.tables.table import open_table


def frames_of(*lines):
    table = open_table("\n".join(lines).encode())
    return read_frames(table, propose(table))


def test_any_table_comes_as_numbers_and_text():
    frames = frames_of("income;cover;visits;", "1.234,5;None;1;", "2,5;NA;3+;", "1.000; Unknown ;0;")
    assert frames.plain.fillna("blank").to_dict("list") == {
        "income": [1234.5, 2.5, 1000],
        "cover": ["None", "blank", "Unknown"],
        "visits": ["1", "3+", "0"],
    }


def test_measures_come_in_their_first_unit_without_impossible_values():
    frames = frames_of("Ht (m),Sex,Smoker", "1.7,F,Y", "17,m,N", "Total,,")
    assert frames.measures.fillna(-1).to_dict("list") == {
        "height": [170, -1],
        "sex": ["female", "male"],
        "smoker": [1, 0],
    }
    assert (list(frames.problems["height"]), list(frames.left_out), list(frames.lines)) == ([1], [2], [2, 3])


def test_a_stray_word_does_not_turn_numbers_into_text():
    frames = frames_of("score", *map(str, range(30)), "spoilt")
    assert (frames.plain["score"].sum(), frames.unread) == (435, {"score": 1})


def test_a_comma_that_could_mean_two_things_is_not_guessed():
    with pytest.raises(TableError, match="1,234 could mark"):
        frames_of("income;place", "1,234;a", "2,500;b")
    assert list(frames_of("income;rate", "1,234;0.5").plain["income"]) == [1234]


def test_a_table_with_no_rows_says_so():
    with pytest.raises(TableError, match="no rows"):
        frames_of("Age,Sex")
