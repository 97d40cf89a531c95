import csv
import hashlib
import io
import random
import zipfile
from datetime import date, timedelta

import pytest
from python_calamine import CalamineWorkbook

from tests.protocols import as_csv, example, one_arm
from tests.server.caller import Caller
from tests.server.cast import SITE, Cast
from tests.server.test_blinding import running
from trialmon.ledger import actions
from trialmon.trials.membership import add_member
from trialmon.ui import spreadsheets
from trialmon_analyses.monitoring import read_protocol
from trialmon_analyses.tables import read_participants

HOSTILE = ["=1+1", "+1", "-2+3", "@SUM(A1)", "\uff1d1", '=HYPERLINK("x")', "'=1", "{=1}", "a;=1"]
AWKWARD = ["007", "1e5", "-5", "é, “ü”", "<r><t>x</t></r>", "https://example.org"]


def download(cast, name, *keys, role="statistician"):
    response = cast.client(role).get(cast.url(name, *keys))
    assert response.status_code == 200
    return response.content


def rows_of(content, separator=","):
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig")), delimiter=separator))


def sheet_of(content):
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    return book.get_sheet_by_index(0, load_merged_cells=False).to_python()


def test_text_is_no_formula_and_imports_again_as_it_was():
    cast = Cast.of(one_arm(('["treated"]', '["=arm"]')))
    for name in HOSTILE + AWKWARD:
        actions.enrol(member=cast.member(), participant=name, arm="=arm", site="=site")
    content = download(cast, "export-csv")
    for separator in ",;\t":
        cells = [cell.lstrip(" \t") for row in rows_of(content, separator) for cell in row]
        assert not [c for c in cells if c.startswith(tuple("=+-@\uff1d")) and c[:2] != "-5"]
    assert not cast.upload(content).rows
    book = download(cast, "export-xlsx")
    assert b"<f" not in zipfile.ZipFile(io.BytesIO(book)).read("xl/worksheets/sheet1.xml")
    assert [row[0].strip() for row in sheet_of(book)[1:]] == HOSTILE + AWKWARD


@pytest.mark.parametrize("write", [spreadsheets.as_csv, spreadsheets.as_excel])
def test_any_id_is_read_back(write):
    chance = random.Random(0)
    pieces = [*"=+-@'\",;| 01.e<>&é中", "<r>", "</r>", "_x0041_"]
    made = ("".join(chance.choices(pieces, k=chance.randint(1, 6))) for _ in range(2000))
    ids = sorted({" ".join(each.split()) for each in made} - {"", "."})
    content = write({"participant": ids, "response": ["yes"] * len(ids)})
    assert read_participants(read_protocol(one_arm()), content).ids.tolist() == ids


def test_a_later_cell_cannot_be_split_into_a_formula():
    content = spreadsheets.as_csv({"participant": ["a"], "site": ["x;=1+1;"]})
    assert not any(cell.startswith("=") for cell in rows_of(content, ";")[1])


MAPPED = """
[endpoints.score]
type = "continuous"
better = "lower"
baseline = true
[endpoints.grade]
type = "categorical"
better = "higher"
categories = ["poor", "good"]
ordered = true
[columns]
participant = "ID"
arm = { column = "rx", codes = { new = "1", standard = ["0", "2"] } }
enrolled = { column = "day", format = "%d/%m/%Y" }
response = { column = "R", yes = "+", no = "-", lost = "LTFU", date = "seen" }
score = { column = "after", baseline = "before", decimal = "," }
grade = { column = "G", codes = { poor = 1, good = 2 } }
"""


def test_an_export_has_the_trials_words_and_imports_under_its_mapping():
    cast = Cast.of(example("five-looks") + MAPPED)
    cast.upload(
        b"ID;rx;day;R;seen;after;before;G\n"
        b"01;1;03/04/2020;+;2020-05-01;1,234;-0,30000000000000004;2\n"
        b"02;2;04/04/2020;LTFU;;;7;\n"
    )
    content = download(cast, "export-csv")
    header, *rows = rows_of(content)
    first, second = (dict(zip(header, row, strict=True)) for row in rows)
    words = ("participant", "arm", "enrolled", "response", "score", "score_baseline", "grade")
    assert [first[name] for name in words] == [
        *("01", "new", "2020-04-03", "yes", "1.234", "-0.30000000000000004", "good")
    ]
    assert [second[name] for name in words] == ["02", "standard", "2020-04-04", "lost", "", "7", ""]
    assert not cast.upload(content).rows
    in_excel = dict(zip(*sheet_of(download(cast, "export-xlsx"))[:2], strict=True))
    assert (in_excel["enrolled"], in_excel["score"]) == (date(2020, 4, 3), 1.234)
    assert float(in_excel["score_baseline"]) == -0.30000000000000004


def test_totals_import_again(workers):
    cast = Cast.of(one_arm(trial='entry = "totals"'))
    cast.upload(b"date,yes,no,lost\n2020-01-01,6,5,1")
    workers()
    cast.upload(b"date,yes,no,lost\n2020-02-01,7,5,1")
    assert not cast.upload(download(cast, "export-csv")).rows
    at_look = download(cast, "look-csv", cast.looks[0].public_id, role="committee")
    assert rows_of(at_look)[1:] == [["2020-01-01", "treated", "response", "6", "5", "0", "1"]]
    assert cast.client("committee").get(cast.url("export-csv")).status_code == 403


def test_a_looks_data_are_as_it_counted_them(workers):
    cast = Cast.of(one_arm(endpoint="window_days = 30"))
    today, header = cast.trial.protocol.today(), "participant,enrolled,response"
    cast.upload(as_csv([(n, today - timedelta(40 * (n < 10)), 1) for n in range(11)], header))
    workers()
    cast.upload(as_csv([(0, today - timedelta(40), 0), (11, today, 1)], header), reason="Audit")
    at_look = rows_of(download(cast, "look-csv", cast.looks[0].public_id))
    assert [row[-1] for row in at_look[1:]] == ["yes"] * 10 + [""]
    now = rows_of(download(cast, "export-csv"))
    assert [row[-1] for row in now[1:]] == ["no"] + ["yes"] * 11


@pytest.mark.parametrize(
    ("results", "role", "allowed"),
    [
        ("closed", "statistician", {"export-csv", "look-csv", "look-zip"}),
        ("closed", "site", {"export-csv"}),
        ("shared", "site", {"export-csv", "look-csv"}),
        ("shared", "committee", set()),
        ("shared", "sponsor", set()),
    ],
)
def test_who_may_download_what(workers, results, role, allowed):
    text = example("five-looks", ("control =", f'results = "{results}"\ncontrol ='))
    cast = running(workers, protocol=text)
    client, look = cast.client(role), cast.looks[0].public_id
    pages = client.get(cast.url("look", look)).text + client.get(cast.url("participants")).text
    for name, keys in {"export-csv": (), "look-csv": (look,), "look-zip": (look,)}.items():
        response = client.get(url := cast.url(name, *keys))
        assert (response.status_code, url in pages) == (
            (200, True) if name in allowed else (403, False)
        )
        if name in allowed:
            assert hashlib.sha256(response.content).hexdigest() in cast.page("history")
        if name in allowed and role == "site":
            header, *rows = rows_of(response.content)
            assert header == ["participant", "site", "enrolled", "response"]
            assert {row[1] for row in rows} == {SITE}
            assert rows == sorted(rows)
    assert "Downloaded" not in cast.page("history", role="sponsor")


FLARES = '[endpoints.flares]\ntype = "events"\nbetter = "lower"\nunit = "years"\n'


@pytest.mark.parametrize(
    ("mapping", "header", "cells"),
    [
        ("", "death,death_event", ["1.5,yes", "2.25,no", "3,lost", ",lost", ","]),
        ('time = "T", event = { column = "C", yes = 0, no = 1 }', "T,C", ["1.5,0", "2,1", ","]),
        ('date = "D", event = "E"', "D,E", ["2020-03-04,1", "2020-05-06,0", ","]),
        ('event_date = "D", last_seen = "S"', "D,S", ["2020-03-04,", ",2020-05-06", ","]),
    ],
)
def test_follow_up_imports_again_however_it_is_mapped(mapping, header, cells):
    columns = f'[columns]\nfilter = {{ PARAMCD = "OS" }}\ndeath = {{ {mapping} }}'
    cast = Cast.of(example("event-driven") + FLARES + columns)
    rows = [(n, "new", "2020-01-01", "OS", n, 0.5, each) for n, each in enumerate(cells)]
    cast.upload(as_csv(rows, f"participant,arm,enrolled,PARAMCD,flares,flares_exposure,{header}"))
    for name in ("export-csv", "export-xlsx"):
        assert not cast.upload(download(cast, name)).rows


def test_those_who_have_no_arm_yet_are_exported_with_their_subgroups():
    cast = Cast.of(example("five-looks") + '[columns]\ngroups = { sex = "SEX" }')
    add_member(member=cast.member(), email="manager@example.org", role="data_manager")
    cast.upload(b"participant,arm,response,SEX\nB,new,1,F")
    Caller(cast, "data_manager").upload(b"participant,response,SEX\nA,0,M")
    assert [row[:2] for row in rows_of(download(cast, "export-csv"))[1:]] == [
        ["B", "new"],
        ["A", ""],
    ]
    blind = download(cast, "export-csv", role="data_manager")
    assert rows_of(blind) == [
        ["participant", "site", "enrolled", "sex", "response", "SEX"],
        ["A", "", "", "M", "no", "M"],
        ["B", "", "", "F", "yes", "F"],
    ]
    assert Caller(cast, "data_manager").upload(blind) == "Nothing new."
