"""Public trials' files, through the pages. The figures are from the data folder's README."""

import numpy as np
import pytest

from tests import survival_data
from tests.server.cast import Cast
from tests.server.uploading import Sent
from trialmon.ledger.reading import Ledger
from trialmon_analyses.monitoring.records import State

GRADES = ["1", "2", "3", "4", "5", "6"]
DOSES = ["Placebo", "Xanomeline Low Dose", "Xanomeline High Dose"]
INDO = {"indomethacin": (27, 295), "placebo": (52, 307)}
STREP = {"Streptomycin": (4, 6, 5, 2, 10, 28), "Control": (14, 6, 12, 3, 13, 4)}
EVENTS = {"1": "event", "0": "no event so far"}
TIME = "Days from enrolment"
ACTG = ("arms", {str(arm): f"arm {arm}" for arm in range(4)})
ASPIRIN = ("RXASP", {"Y": "aspirin", "N": "none"})


def trial(arms, kind, more=""):
    more += f"\nordered = true\ncategories = {GRADES}" * (kind == "categorical")
    return Cast.of(
        f'title = "Public"\narms = {list(arms)}\n[looks]\nat = [30000]\n'
        f'[endpoints.result]\ntype = "{kind}"\nbetter = "higher"\n{more}'
    )


def figures(cast, kind):
    people = Ledger(cast.trial).after(cast.trial.batches)
    outcomes, found = people.outcomes["result"], {}
    for index, arm in enumerate(cast.trial.protocol.arms):
        own = outcomes.take((people.arm == index) & (outcomes.state == State.KNOWN))
        size = len(own.value)
        if kind == "continuous":
            found[arm] = (own.value.mean(), own.value.std(ddof=1), size)
        elif kind == "categorical":
            found[arm] = tuple(np.unique(own.value, return_counts=True)[1])
        else:
            found[arm] = (((own.value if kind == "binary" else own.extra) == 1).sum(), size)
    return found


CASES = [
    ("trials/indo_rct.csv", "binary", {}, INDO),
    ("native/indo_rct.dta", "binary", {}, INDO),
    # Two of its patients have the id 2010.
    ("native/indo_rct_pep.dta", "binary", {"An id on": "different_people"}, INDO),
    (
        "trials/strep_tb.csv",
        "binary",
        {"Result": "improved"},
        {"Streptomycin": (38, 55), "Control": (17, 52)},
    ),
    ("trials/strep_tb.csv", "categorical", {"Result": "rad_num"}, STREP),
    (
        "native/tb_trial.xlsx",
        "categorical",
        {
            "Sheet": "A participants",
            "Result": (
                "radiologic_6m",
                {
                    "1_Death": "1",
                    "2_Considerable_deterioration": "2",
                    "3_Moderate_deterioration": "3",
                    "4_No_change": "4",
                    "5_Moderate_improvement": "5",
                    "6_Considerable_improvement": "6",
                },
            ),
        },
        STREP,
    ),
    (
        "trials/ecmo_michigan.csv",
        "binary",
        {"Result": "survived"},
        {"ECMO": (11, 11), "conventional": (0, 1)},
    ),
    (
        "trials/BtheB.csv",
        "continuous",
        {"Result": "bdi.2m"},
        {"BtheB": (14.7115, 10.1234, 52), "TAU": (19.4667, 11.0754, 45)},
    ),
    (
        "trials/anorexia.csv",
        "continuous",
        {"Result": "Postwt", "Subtract": "Prewt"},
        {"Cont": (-0.45, 7.9887, 26), "CBT": (3.0069, 7.3085, 29), "FT": (7.2647, 7.1574, 17)},
    ),
    (
        "trials/cgd.csv",
        "time_to_event",
        {"Filter rows by": "enum", "Keep rows": ["1"]},
        {"rIFN-g": (14, 63), "placebo": (30, 65)},
    ),
    (
        "trials/veteran.csv",
        "time_to_event",
        {"Arm": ("trt", {"1": "standard", "2": "test"})},
        {"test": (64, 68), "standard": (64, 69)},
    ),
    (
        "trials/colon.csv",
        "time_to_event",
        {"Filter rows by": "etype", "Keep rows": ["2"]},
        {"Obs": (168, 315), "Lev": (161, 310), "Lev+5FU": (123, 304)},
    ),
    (
        "trials/ACTG175.txt",
        "time_to_event",
        {"Arm": ACTG, "Status": ("cens", EVENTS)},
        {"arm 0": (181, 532), "arm 1": (103, 522), "arm 2": (109, 524), "arm 3": (128, 561)},
    ),
    (
        "cdisc/adsl.xpt",
        "binary",
        {"Result": ("DSRAEFL", {"(blank)": "no"})},
        dict(zip(DOSES, [(8, 86), (44, 84), (40, 84)], strict=True)),
    ),
    (
        "cdisc/adtte.xpt",
        "time_to_event",
        {"Filter rows by": "PARAMCD", "Status": ("CNSR", {"0": "event", "1": "no event so far"})},
        dict(zip(DOSES, [(29, 86), (62, 84), (61, 84)], strict=True)),
    ),
]


@pytest.mark.parametrize(
    ("name", "kind", "answers", "expected"), CASES, ids=[f"{c[0]}-{c[1]}" for c in CASES]
)
def test_a_public_file_gives_its_published_figures(trial_data, name, kind, answers, expected):
    cast, data = trial(expected, kind), (trial_data / name).read_bytes()
    Sent(cast, data).answer(answers).check().store()
    for arm, found in figures(cast, kind).items():
        assert found == pytest.approx(expected[arm], abs=5e-5)
    assert not Sent(cast, data).preview.is_news


def test_demographics_in_sas_less_the_screen_failures(trial_data):
    ages = {"Placebo": (51.23, 11.45, 52), "Statin Arm 1": (49.30, 11.01, 53)}
    ages["Statin Arm 2"] = (51.19, 10.47, 54)
    cast = trial(ages, "continuous")
    sent = Sent(cast, (trial_data / "native/dm.sas7bdat").read_bytes())
    sent.answer({"Filter rows by": "ARM", "Keep rows": list(ages), "Result": "AGE"}).check().store()
    for arm, found in figures(cast, "continuous").items():
        assert found == pytest.approx(ages[arm], abs=5e-3)


def test_an_outcome_derived_from_several_columns_is_prepared_outside(trial_data, tmp_path):
    expected = {"udca": (27, 86), "placebo": (45, 84)}
    cast = trial(expected, "time_to_event")
    file = survival_data.write_csv(survival_data.udca(trial_data), tmp_path / "udca.csv")
    Sent(cast, file.read_bytes()).answer({"Status": ("event", EVENTS)}).check().store()
    assert figures(cast, "time_to_event") == expected


def test_the_stroke_trial_has_no_ids_and_is_replayed(trial_data):
    cast = Cast.of(
        'title = "IST"\narms = ["aspirin", "none"]\n[looks]\nat = [19435]\n'
        '[endpoints.result]\ntype = "binary"\nbetter = "lower"'
    )
    sent = Sent(cast, (trial_data / "trials/ist.csv").read_bytes(), replay="on")
    sent.answer({"Arm": ASPIRIN, "Result": "ID14"}).check().store()
    assert figures(cast, "binary") == {"aspirin": (872, 9720), "none": (909, 9715)}


CHECKBOX = "Race (Select all that apply) (choice=White)"


# The values are copied from the files.
@pytest.mark.parametrize(
    ("name", "kind", "answers", "expected"),
    [
        ("decimal_comma", "continuous", {"Result": "height"}, [1.54, 1.84, 1.95, 1.61]),
        ("dag", "continuous", {"Result": "bmi"}, [None] * 3),
        (
            "repeating",
            "continuous",
            {"Result": "bp_systolic", "REDCap instance": "last"},
            [112, 114, None, None, None],
        ),
        ("simple_raw", "binary", {"Result": "race___5"}, [1, None, 1, 1, 0]),
        ("simple_labelled", "binary", {"Result": "race___5"}, [1, None, 1, 1, 0]),
        ("simple_label_headers", "binary", {"Result": CHECKBOX}, [1, None, 1, 1, 0]),
    ],
)
def test_a_redcap_layout(trial_data, name, kind, answers, expected):
    cast = trial(["all"], kind)
    sent = Sent(cast, (trial_data / f"redcap/redcap_{name}.csv").read_bytes())
    sent.answer(answers).check().store()
    people = Ledger(cast.trial).after(1)
    outcomes = people.outcomes["result"]
    assert np.where(outcomes.state == State.KNOWN, outcomes.value, None).tolist() == expected
    assert name != "dag" or list(people.site) == ["daga", "daga", "dagb"]


def test_a_longitudinal_redcap_export_has_its_arms_in_its_events(trial_data):
    cast = trial(["one", "two"], "continuous")
    sent = Sent(cast, (trial_data / "redcap/redcap_longitudinal.csv").read_bytes())
    arms = ("redcap_arm", {"1": "one", "2": "two"})
    sent.answer({"Arm": arms, "Result": "alb_4", "REDCap event": "final_visit"}).check().store()
    people = Ledger(cast.trial).after(1)
    assert list(zip(people.ids, people.arm, people.enrolled.astype(str), strict=True)) == [
        ("100", 0, "2015-04-02"),
        ("220", 0, "2015-04-02"),
        ("304", 1, "2015-04-02"),
    ]
    assert people.outcomes["result"].value[:2].tolist() == [32.3, 866.4]
    assert people.outcomes["result"].state[2] == State.PENDING
