"""Numbers as people paste them."""

import pytest

from trialmon_analyses.methods import Sample
from trialmon_analyses.workbench.pasted import (
    beta,
    counts,
    integer,
    measurements,
    number,
    table,
    tidied,
)

column = measurements


@pytest.mark.parametrize(
    ("reader", "text", "expected"),
    [
        (number, " 0,7 ", 0.7),
        (number, "0,125", 0.125),
        (number, "−1/2", -0.5),
        (number, "97.5 %", 0.975),
        (number, "1,234.5", 1234.5),
        (number, "1e-3", 0.001),
        (integer, "1,200", 1200),
        (integer, "12 000", 12000),
        (integer, "12.0", 12),
        (column, "hours\r\n1.2\r\n−3\r\n", (1.2, -3)),
        (column, "x\n1\n2", (1, 2)),
        (column, "1,5\n2,250\n1\u202f000,5", (1.5, 2.25, 1000.5)),
        (column, "1.5,2.5,3", (1.5, 2.5, 3)),
        (column, "1,5; 2,5", (1.5, 2.5)),
        (column, "c(1, 2, 3)", (1, 2, 3)),
        (column, "1\t2\t3", (1, 2, 3)),
        (column, "1,\n2,\n3", (1, 2, 3)),
        (column, "N = 10, mean = 1,58; SD: 1,23", Sample(10, 1.58, 1.23)),
        (counts, "Group\tYes\tNo\nNew drug\t1,200\t2\nB\t3\t4", ((1200, 2), (3, 4))),
        (counts, "\tYes\tNo\nA\t1\t2\nB\t3\t4", ((1, 2), (3, 4))),
        (counts, "1,2\n3,4", ((1, 2), (3, 4))),
        (counts, "1 2; 3 4", ((1, 2), (3, 4))),
        (counts, "[[1, 2], [3, 4]]", ((1, 2), (3, 4))),
        (table, "0,5;1\n2;1/4", ((0.5, 1), (2, 0.25))),
        (beta, "Beta(1/2,1/2)", (0.5, 0.5)),
        (beta, "20,80", (20, 80)),
        (beta, "0,5 0,5", (0.5, 0.5)),
        (beta, "Uniform", (1, 1)),
    ],
)
def test_what_is_read(reader, text, expected):
    assert reader(tidied(text)) == expected


@pytest.mark.parametrize(
    ("reader", "text", "cause"),
    [
        (number, "1,200", "could be 1200 or 1.200"),
        (number, "nan", "not a number"),
        (number, "1_0", "not a number"),
        (number, "1/0", "divides by zero"),
        (integer, "1.200", "thousands or a decimal"),
        (integer, "2.5", "not a whole number"),
        (column, "1,200\n1,350", "could be 1200 or 1.200"),
        (column, "0,7", "one number or two"),
        (column, "1,5\n2.5", "comma among numbers"),
        (column, "1\t5.2\n2\t6.1", "one column"),
        (column, "1\n\n2", "Line 2 is blank"),
        (column, "1\t\t2", "missing"),
        (column, "NA\n1\n2", "not a number"),
        (column, "O.5\n1\n2", "not a number"),
        (column, "n = 3, mean = 2", "Write a summary"),
        (counts, "1 2\n3", "same number"),
        (counts, "1 000 20\n2 050 30", "end of a larger number"),
        (counts, "A 1 2\nB 3 4\nTotal 4 6", "totals"),
        (beta, "0,5,0,5", "two shapes"),
        pytest.param(column, "1 " * 10_001, "more than 10,000", id="many"),
        pytest.param(number, "1" * 200_001, "longer than", id="long"),
    ],
)
def test_what_is_refused(reader, text, cause):
    with pytest.raises(ValueError, match=cause):
        reader(tidied(text))
