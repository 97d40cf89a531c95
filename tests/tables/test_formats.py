import io
import random
import zipfile
from datetime import date
from struct import pack

import pytest
from xlsxwriter import Workbook

from tests.protocols import example, one_arm
from tests.tables.test_binary_files import CLEAN, TWO_ARMS, facts, problems, read, with_dates
from trialmon_analyses.monitoring import read_protocol
from trialmon_analyses.problems import Refusal
from trialmon_analyses.tables import formats, read_list, read_records, unpacking
from trialmon_analyses.tables.blinding import without_arms
from trialmon_analyses.tables.sheet import Sheet

ROWS = [
    ["participant", "arm", "site", "enrolled", "response"],
    ["007", "new", "Créteil", date(2024, 3, 25), 1.0],
    ["008", "standard", "Créteil", date(2024, 4, 2), False],
    ["009", "new", "Évry", date(2024, 4, 3), None],
]


def workbook(top=0, left=0, **sheets):
    options = {"in_memory": True, "default_date_format": "mm/dd/yy"}
    with Workbook(packed := io.BytesIO(), options) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows, top):
                sheet.write_row(number, left, row)
    return packed.getvalue()


def test_a_workbook_reads_as_the_clean_file_from_the_only_sheet_that_fits():
    data = workbook(2, 1, Notes=[["Exported in April"]], Data=[["A title"], [], *ROWS])
    assert facts(read(data)) == facts(read(CLEAN))


def test_two_sheets_that_fit_are_asked_about():
    data = workbook(Old=ROWS[:2], New=ROWS)
    assert problems(data) == ['Say which sheet to read: "Old" or "New".']
    assert len(read(data, TWO_ARMS + '[columns]\nsheet = "new"')) == 3
    assert 'Did you mean "New"' in problems(data, TWO_ARMS + '[columns]\nsheet = "Nw"')[0]


def test_an_error_in_a_workbook_is_no_blank_and_has_the_spreadsheets_row_number():
    with Workbook(packed := io.BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(3, 2, ["participant", "response"])
        sheet.write_row(4, 2, ["a"])
        sheet.write_formula(4, 3, "=1/0", None, "#DIV/0!")
    assert problems(packed.getvalue(), one_arm())[0].startswith('Row 5, column "response": "#DIV')


def test_a_file_past_a_limit_is_refused(monkeypatch):
    with Workbook(sparse := io.BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "participant")
        sheet.write(1_000_000, 16_000, 1)
    assert "limit" in problems(sparse.getvalue())[0]
    assert (
        "5,000 columns" in problems(",".join(f"c{n}" for n in range(5001)) + "\n" + "1," * 5000)[0]
    )
    monkeypatch.setitem(formats.LIMITS, "rows", 2)
    for data in (CLEAN, workbook(Data=ROWS)):
        assert "limit of 2 rows" in problems(data)[0]
    monkeypatch.setattr(formats, "MAX_UNPACKED_BYTES", 1000)
    with zipfile.ZipFile(bomb := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", bytes(2000))
    assert "unpacks to more" in problems(bomb.getvalue())[0]


def test_a_damaged_workbook_is_refused():
    data = workbook(Data=ROWS)
    for end in random.Random(1).sample(range(5, len(data)), 5):
        assert "may be damaged" in problems(data[:end])[0]
    assert "may be damaged" in problems(b"$FL2" + bytes(500))[0]


def spss(rows):
    """A system file with a padded id, a labelled outcome and a declared missing value.

    Laid out as in the GNU PSPP developers' guide, since pyreadstat writes only data frames.
    """

    def variable(name, kind, width, missing=()):
        shown = kind << 16 | width << 8
        record = pack("<6i8s", 2, 0, 0, len(missing), shown, shown, name.ljust(8))
        return record + pack(f"<{len(missing)}d", *missing)

    header = pack("<4s60s5id", b"$FL2", b"test".ljust(60), 2, 2, 0, 0, len(rows), 100.0)
    header += b"01 Jan 2400:00:00" + b" " * 67
    labels = [(1, b"no"), (2, b"yes"), (8, b"lost")]
    labelled = pack("<2i", 3, len(labels))
    labelled += b"".join(pack("<dB7s", code, len(word), word.ljust(7)) for code, word in labels)
    records = [variable(b"ID", 16, 3), variable(b"RESPONSE", 5, 1, (8, 9)), labelled]
    records += [pack("<3i", 4, 1, 2), pack("<2i", 999, 0), *(pack("<2d", *row) for row in rows)]
    return header + b"".join(records)


@pytest.mark.parametrize("codes", ["", 'response = { yes = 2, no = 1, lost = "8" }'])
def test_spss_gives_labels_before_codes_and_keeps_zeros(codes):
    protocol = one_arm(more=f'[columns]\nparticipant = "id"\n{codes}')
    found = read(spss([(7, 1), (8, 2), (9, 8), (10, 9)]), protocol)
    outcomes = found.outcomes["response"]
    assert list(found.ids) == ["007", "008", "009", "010"]
    assert (list(outcomes.state), list(outcomes.value[:2])) == ([1, 1, 2, 0], [0, 1])


@pytest.mark.parametrize(("cell", "text"), [(12.0, "12"), (0.1, "0.1"), (float("nan"), "")])
def test_a_held_number_is_written_plainly(cell, text):
    assert unpacking.as_text(cell) == text


def test_numbers_as_a_spreadsheet_rewrites_them():
    found = read("participant,response\n11.0,1.0E+00\n12.0,0.00E+00", one_arm())
    assert (list(found.ids), list(found.outcomes["response"].value)) == (["11", "12"], [1, 0])
    assert list(read("participant,response\n1.1,1\n1.10,1\n2.0,1", one_arm()).ids)[1:] == [
        "1.10",
        "2.0",
    ]
    assert "cut this short" in problems("participant,response\n1.23457E+11,1", one_arm())[0]
    [totals] = read("date,yes,no\n2024-01-01,1.8E+01,2.0", one_arm(trial='entry = "totals"'))
    assert (totals.totals["response"][0].events, totals.totals["response"][0].known) == (18, 20)


def test_the_order_of_a_date_can_be_stated():
    for dates in [("25/03/24", "2/4/24", "03.04.24"), ("25/03/2024", "02/04/2024", "2024-04-03")]:
        found = read(with_dates(*dates), TWO_ARMS + '[columns]\nenrolled = { order = "day_first" }')
        assert facts(found) == facts(read(CLEAN))
    assert "month first" in problems(with_dates("24/03/25", "24/04/02", "24/04/03"))[0]


def test_blank_may_mean_no_and_a_filter_picks_rows():
    keys = 'filter = { PARAMCD = ["A", 2] }\nresponse = { yes = "Y", no = "" }'
    text = "participant,PARAMCD,response\na,a,Y\na,B,\nb,2.0,\nc,A,NA\n"
    outcomes = read(text, one_arm(more=f"[columns]\n{keys}")).outcomes["response"]
    assert (list(outcomes.state), list(outcomes.value)) == ([1, 1, 1], [1, 0, 0])
    assert "No row has" in problems(text, one_arm(more='[columns]\nfilter = { PARAMCD = "Z" }'))[0]


def test_two_people_who_share_an_id_are_not_merged_unasked():
    text = "participant,age,response\n1,49,0\n1,40,0\n1,40,0\n"
    assert 'with another "age"' in problems(text, one_arm())[0]
    for who, ids in [("one_person", ["1"]), ("different_people", ["1", "1 (2)"])]:
        assert list(read(text, one_arm(more=f'[columns]\nrepeated_ids = "{who}"')).ids) == ids


def test_an_accent_has_one_spelling_and_a_total_is_nobody():
    found = read("participant,site,response\na,E\u0301vry,1\nb,\u00c9vry,0", one_arm())
    assert set(found.site) == {"Évry"}
    assert "summary" in problems("participant,response\na,1\nb,0\nTotal,1", one_arm())[0]


def test_a_list_is_joined_by_id_and_enrols_nobody():
    protocol = read_protocol(example("five-looks"))
    arms = read_list(protocol, b"participant,arm\nC,new\nB,standard\nA,new")
    found = read_records(protocol, b"participant,response\na,1\nb,0", arms)
    assert list(zip(found.ids, found.arm, strict=True)) == [("a", 0), ("b", 1)]
    with pytest.raises(Refusal, match="d: This participant is not on the randomisation list"):
        read_records(protocol, b"participant,response\na,1\nd,0", arms)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("given", ("1_new", "0_standard")),
        ("pack", ("New 10 mg", "standard")),
        ("Randomised to", "AB"),
    ],
)
def test_a_column_of_arms_is_kept_from_a_blinded_reader(name, values):
    rows = [["P1", values[0], "renewed"], ["P2", values[1], "new"]]
    sheet = Sheet(["participant", name, "consent"], rows, [2, 3], 1)
    shown = without_arms(read_protocol(example("five-looks")), sheet)
    assert shown.header == ["participant", "consent"]
