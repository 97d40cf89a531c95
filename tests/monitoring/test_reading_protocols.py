import pytest

from tests.protocols import EXAMPLES, example, one_arm
from trialmon.trials.starters import starters
from trialmon_analyses.monitoring import read_protocol
from trialmon_analyses.monitoring.sentences import describe_protocol
from trialmon_analyses.problems import Refusal


def problems(text):
    with pytest.raises(Refusal) as refusal:
        read_protocol(text)
    return {problem.place: problem.cause for problem in refusal.value.problems}


@pytest.mark.parametrize(
    ("change", "place", "words"),
    [
        (("cuts", "cut"), "analyses.rate.cut", 'Did you mean "cuts"?'),
        (("better", "beter"), "endpoints.response.beter", 'Did you mean "better"?'),
        (('"rate.high"', '"rate.hihg"'), "rules[1].when.metric", '"rate.high"'),
        (('"rate.high"', '"rat.high"'), "rules[1].when.metric", "names no analysis"),
        (('"regions"', '"region"'), "analyses.rate.plugin", 'Did you mean "regions"?'),
        (("[1, 1]", "[3.2e16, 3.1e18]"), "endpoints.response.prior.beta[1][1]", "3.2e+16"),
        (("[1, 1]", "[1, 0]"), "endpoints.response.prior.beta[1][2]", "shapes lie between"),
        (("[1, 1]", "[[1, 1], [2, 2]]"), "endpoints.response.prior", "weights"),
        (("[10, 20, 40]", "[20, 10, 40]"), "looks", "after the one before"),
        (("[10, 20, 40]", "[10, 2030-01-01, 40]"), "looks", "not a mix"),
        (("[10, 20, 40]", "[10, 20, true]"), "looks.at[3]", "count"),
        (("[0.999, 0.99, 0.95]", "[0.99, 0.95]"), "rules[1].when.above", "2 thresholds for 3"),
        (("[0.999, 0.99, 0.95]", "95"), "rules[1].when.above", "between 0 and 1"),
        (("[0.999, 0.99, 0.95]", "nan"), "rules[1].when[1].above[1]", "finite"),
        (("[0.5]", "[50]"), "analyses.rate.cuts", "between 0 and 1"),
        (('parameter = "rate"', 'parameter = "ratio"'), "analyses.rate.parameter", '"rate"'),
        (('"success"', '"success"\nfrom = 5'), "rules[1]", "Only a harm rule"),
        (('"success"', '"success"\nat = [10, 25, 40]'), "rules[1].at", "25"),
        (('"rate.high"', '"rate.low"'), "rules[1]", "backwards"),
        (('"rate.low"', '"rate.high"'), "rules[2]", "backwards"),
        (("\n\n[endpoints", '\ntimezone = "Mars"\n[endpoints'), "timezone", "Mars"),
    ],
)
def test_a_fault_is_named_with_its_place(change, place, words):
    assert words in problems(one_arm(change))[place]


def test_faults_in_different_parts_are_reported_together():
    text = example(
        "indomethacin",
        ("[0.5, 0.5]", "[-1, 0.5]"),
        ("guarantee", "guarantie"),
        ("better", "beter"),
        ("effect.harmful", "effect.harmfull"),
        ("slight_or_lower", "slight_or_higher"),
        ("title =", "result = 1\ntitle ="),
    )
    assert set(problems(text)) >= {
        "endpoints.pancreatitis.prior.beta[1][1]",
        "analyses.forecast.guarantie",
        "rules[3].when.metric",
        "rules[1]",
        "result",
    }


def test_a_two_sided_question_skips_the_check_of_direction():
    protocol = read_protocol(one_arm(('"higher"', '"neither"'), ('"rate.high"', '"rate.low"')))
    assert protocol.rules[0].when[0].metric == "rate.low"


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (b"title = ", "not valid TOML"),
        (b"a = " + b"[" * 5000, "nested too deeply"),
        (b"#" * 300_000, "larger than the limit"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\x81", "not a text file"),
    ],
    ids=["syntax", "nesting", "size", "binary"],
)
def test_what_is_no_protocol_is_refused(source, words):
    assert words in problems(source)[""]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_protocol_saved_on_windows_reads_the_same(encoding):
    text = one_arm(("One arm", "Étude à un bras"))
    assert read_protocol(text.replace("\n", "\r\n").encode(encoding)) == read_protocol(text)


def test_a_protocol_is_read_back_in_sentences():
    sections = describe_protocol(read_protocol(example("indomethacin")))
    assert sections["Rules"][0] == (
        "At every look, signal success if the probability that the pancreatitis rate is lower on"
        " indomethacin than on placebo exceeds 0.995 at 400 and 600 outcomes, then 0.975 at 948"
        " outcomes."
    )
    assert sections["Rules"][1].endswith("falls below 0.05. This rule is non-binding.")


@pytest.mark.parametrize(
    "text",
    [pytest.param(path.read_text(), id=path.stem) for path in sorted(EXAMPLES.glob("*.toml"))]
    + [pytest.param(each.text, id=f"template-{name}") for name, each in starters().items()],
)
def test_every_example_and_template_is_accepted(text):
    assert "failed" not in str(describe_protocol(read_protocol(text)))
