import pytest

from tests.protocols import as_csv, one_arm
from tests.tables.test_binary_files import problems, read
from trialmon_analyses.monitoring import analyse, read_protocol

LONG = """record_id,redcap_event_name,redcap_repeat_instance,enrolled,cured,visit_complete
1,entry_arm_1,,2024-01-01,,
1,month_1_arm_1,,,0,2
1,month_6_arm_1,1,,0,2
1,month_6_arm_1,2,,1,1
1,month_6_arm_1,3,,0,0
2,entry_arm_1,,2024-01-02,,
2,month_1_arm_1,,,1,2
"""


def mapping(response, more=""):
    return f'[columns]\nparticipant = "record_id"\nresponse = {{ {response} }}\n{more}'


def outcomes(text, keys):
    each = read(text, one_arm(more=keys)).outcomes["response"]
    return [value if state else None for state, value in zip(each.state, each.value, strict=True)]


@pytest.mark.parametrize(
    ("header", "words"),
    [
        ("record_id,result___1,visit_complete", ["1", "0", "2", "0"]),
        (
            "Record ID,Result (choice=A),Complete?",
            ["Checked", "Unchecked", "Complete", "Incomplete"],
        ),
    ],
)
def test_an_unanswered_checkbox_is_pending(header, words):
    yes, no, complete, incomplete = words
    rows = [(yes, complete)] * 6 + [(no, complete)] * 4 + [(no, incomplete)] * 10
    data = as_csv([(number, *row) for number, row in enumerate(rows)], header)
    keys = mapping(f'column = "{header.split(",")[1]}", yes = "{yes}", no = "{no}"')
    protocol = one_arm(("[0.5]", "[0.3]"), more=keys)
    look = analyse(read_protocol(protocol), read(data, protocol))
    # The upper tails of Beta(7, 5) and Beta(7, 15) at 0.3.
    assert look.metrics["rate.high"] == pytest.approx(0.978381, abs=1e-6)
    look = analyse(read_protocol(protocol), read(data, protocol + 'incomplete_forms = "read"'))
    assert look.metrics["rate.high"] == pytest.approx(0.550518, abs=1e-6)


def test_a_column_that_only_sounds_like_a_forms_status_withholds_nothing():
    assert outcomes("participant,response,course_complete\na,1,0\nb,0,1", "") == [1, 0]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ('redcap_event = "month_1"', [0, 1]),
        ('redcap_event = "month_6", redcap_instance = "first"', [0, None]),
        ('redcap_event = "month_6_arm_1", redcap_instance = "last"', [1, None]),
        # Blank means no, but a visit that has not happened is not a blank.
        ('redcap_event = "month_6", redcap_instance = "last", yes = 1, no = [0, ""]', [1, None]),
    ],
)
def test_an_outcome_comes_from_its_event_and_instance(keys, expected):
    assert outcomes(LONG, mapping(f'column = "cured", {keys}')) == expected


def test_rows_of_a_record_that_disagree_are_asked_about():
    [found] = problems(LONG, one_arm(more=mapping('column = "cured"')))
    assert found.startswith('Row 5, column "cured": Row 3 has another value')
