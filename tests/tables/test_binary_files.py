from datetime import date

import pytest

from tests.protocols import example, one_arm
from trialmon_analyses.monitoring import read_protocol
from trialmon_analyses.problems import Refusal
from trialmon_analyses.tables import read_records

CLEAN = """participant,arm,site,enrolled,response
007,new,Créteil,2024-03-25,1
008,standard,Créteil,2024-04-02,0
009,new,Évry,2024-04-03,
"""
TWO_ARMS = example("five-looks")


def read(text, protocol=TWO_ARMS):
    return read_records(read_protocol(protocol), text if isinstance(text, bytes) else text.encode())


def facts(found):
    outcomes = found.outcomes["response"]
    known = [v if s == 1 else None for s, v in zip(outcomes.state, outcomes.value, strict=True)]
    return list(zip(found.ids, found.arm, found.site, found.enrolled.tolist(), known, strict=True))


def problems(text, protocol=TWO_ARMS):
    with pytest.raises(Refusal) as refusal:
        read(text, protocol)
    return [str(problem) for problem in refusal.value.problems]


def with_dates(*dates):
    text = CLEAN
    for iso, written in zip(["2024-03-25", "2024-04-02", "2024-04-03"], dates, strict=True):
        text = text.replace(iso, written)
    return text


@pytest.mark.parametrize(
    "variant",
    [
        CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\r\n").encode("cp1252"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-8-sig"),
        "Export of the trial\nMade in April, by hand\n\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("\n", ",,\n") + ",,,,\n\n",
        CLEAN.replace("participant,arm", "Participant,ARM").replace("new", "NEW"),
        CLEAN.replace(",1\n", ",Yes\n").replace(",0\n", ",FALSE\n").replace("03,\n", "03,NA\n"),
        CLEAN.replace(",1\n", ",1.0\n"),
        CLEAN + "007,new,Créteil,2024-03-25,yes\n",
        with_dates("25/03/2024", "02/04/2024", "03/04/2024"),
        with_dates("3/25/2024", "4/2/2024", "4/3/2024"),
        with_dates("25MAR2024", "2 April 2024", "2024-04-03 10:30:00"),
        with_dates("2024-03-24T23:30:00-02:00", "2024/04/02", "3-Apr-2024"),
    ],
    ids=lambda variant: "",
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(variant):
    assert facts(read(variant)) == [
        ("007", 0, "Créteil", date(2024, 3, 25), 1),
        ("008", 1, "Créteil", date(2024, 4, 2), 0),
        ("009", 0, "Évry", date(2024, 4, 3), None),
    ]


def test_labels_where_codes_were_mapped_are_refused_by_row():
    protocol = one_arm(more='[columns]\nresponse = { yes = "1", no = "0" }')
    found = problems("participant,response\na,1\nb,0\nc,Yes\nd,2\ne,UNK\n", protocol)
    assert [each.partition(",")[0] for each in found] == ["Row 4", "Row 5", "Row 6"]
    assert '"UNK"' in found[2]


def test_rows_are_numbered_as_a_spreadsheet_shows_them():
    text = 'A title\n\nparticipant,note,response\na,"two\nlines",1\n\nb,,maybe\n'
    assert problems(text, one_arm())[0].startswith("Row 6,")


def test_every_problem_is_listed_at_once():
    text = (
        CLEAN.replace("standard", "standrad") + "007,new,Créteil,2024-03-25,0\n,new,,2999-01-01,1\n"
    )
    found = "\n".join(problems(text))
    for words in ['"standrad"', "007 is also on row 2", "no id", "in the future"]:
        assert words in found


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (with_dates("01/03/2024", "02/04/2024", "03/04/2024"), "day or its month first"),
        (with_dates("25/03/2024", "04/25/2024", "03/04/2024"), "mixes"),
        (with_dates("45376", "45384", "45385"), "spreadsheet's number for a date"),
        (CLEAN.replace("response", "reponse"), 'Did you mean "reponse"?'),
        (CLEAN.replace("site", "response"), "2 columns are headed"),
        (CLEAN.replace("Évry", "Évry, France").replace("03,\n", "03,1\n"), "do not line up"),
        (CLEAN.replace("Évry", '"Évry'), "quote is not closed"),
        (CLEAN + "Total,,,,1\n", "Row 5"),
        (CLEAN.partition("\n")[0], "no rows"),
        ("", "empty"),
        (b"PK\x03\x04\x14\0\0\0\x08\0\x81", "may be damaged"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\x81", "not a text file"),
    ],
    ids=lambda each: "",
)
def test_an_ambiguous_or_broken_file_is_refused_with_its_cause(text, words):
    assert words in problems(text)[0]


def test_a_format_settles_an_ambiguous_date():
    protocol = TWO_ARMS + '[columns]\nenrolled = { format = "%m/%d/%Y" }'
    found = read(with_dates("01/03/2024", "02/04/2024", "03/04/2024"), protocol)
    assert found.enrolled[0].item() == date(2024, 1, 3)


def test_an_empty_row_in_a_file_of_one_column_is_ambiguous():
    assert "Row 3" in problems("response\n1\n\n0\n", one_arm())[0]


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ("2024-01-01,new,5,5\n", "no totals for response on standard"),
        ("2024-01-01,new,5,-1\n2024-01-01,standard,5,5\n", "not a count"),
        ("2024-01-01,new,5,5\n2024-01-01,new,5,6\n", "other totals"),
        (
            "2024-01-01,new,5,5\n2024-01-01,standard,5,5\n2024-02-01,new,4,9\n2024-02-01,standard,5,5\n",
            "falls from 5 to 4",
        ),
    ],
)
def test_impossible_totals_are_refused(rows, words):
    protocol = example("five-looks", ("control =", 'entry = "totals"\ncontrol ='))
    assert words in problems("date,arm,yes,no\n" + rows, protocol)[0]


@pytest.mark.parametrize(
    ("text", "protocol"),
    [
        (CLEAN + "Total,,,,1", TWO_ARMS),
        (CLEAN + ",Total,3,,1", TWO_ARMS),
        ("arm,response\nnew,1\nnew,1\nstandard,0\nTotal,2", TWO_ARMS),
        ("site,response\nYork,1\nYork,0\nHull,0\nTotal,1", one_arm()),
        (
            "date,yes,no\n2024-01-01,1,1\n2024-02-01,2,2\n2024-03-01,3,3\nTotal,6,6",
            one_arm(trial='entry = "totals"'),
        ),
    ],
    ids=range(5),
)
def test_a_row_of_totals_is_named_once_wherever_the_word_stands(text, protocol):
    cause = '"Total" is a summary of other rows, and not data. Delete the row.'
    assert problems(text, protocol) == [f"Row 5: {cause}"]


def test_an_arm_may_be_called_total():
    assert len(read("arm,response\nstandard,0\ntotal,1", TWO_ARMS.replace("new", "total"))) == 2


def test_a_count_is_not_marked_lost_beside_its_time_at_risk():
    counts = 'title = "T"\narms = ["A"]\nlooks.at = 9\n'
    counts += 'endpoints.y = { type = "events", better = "lower" }'
    [problem] = problems("y,y_exposure\n2,30\nlost,120\nlost,\nlost,0", counts)
    assert problem.startswith('Row 3, column "y": Marking them lost would leave out')
