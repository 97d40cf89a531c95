"""References that take a whole protocol, and so try the plugins and the rules as well."""

from collections.abc import Sequence
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from .. import methods as m
from ..design import Characteristics, Evaluation, evaluate, evaluate_scenario
from ..inference import BetaPrior, Difference
from ..monitoring import Estimate, Protocol, analyse, read_protocol
from ..monitoring.records import Participants
from ..tables import read_records
from .reference import ByName, solves

FOLDER = Path(__file__).parent
SIMULATED_TRIALS = 2000


def _protocol(name: str, truths: Sequence[dict[str, float]] = (), **blanks: Any) -> Protocol:
    """A protocol with its blanks filled. Its scenarios are named by their numbers, from 0."""
    text = Template((FOLDER / "protocols" / f"{name}.toml").read_text("utf-8")).substitute(blanks)
    for number, truth in enumerate(truths):
        text += f"[scenarios.{number}.y]\n"
        text += "".join(f"{arm} = {rate}\n" for arm, rate in truth.items())
    return read_protocol(text)


def _figures(protocol: Protocol) -> list[Characteristics]:
    return [
        evaluate_scenario(protocol, name, trials=SIMULATED_TRIALS) for name in protocol.scenarios
    ]


def _futility(looks: list[int], rates: Sequence[float] = (), **blanks: Any) -> Evaluation:
    schedule = {"looks": looks, "interim": looks[:-1], "final": looks[-1]}
    return evaluate(_protocol("futility", [{"new": each} for each in rates], **schedule, **blanks))


def _first_sizes(design: Evaluation) -> dict[int, Any]:
    """For each count at or below which the trial is futile, the first size where that is so."""
    stops = [each for each in reversed(design.boundaries) if each.futility]
    return dict(sorted({each.futility[0][1]: each.planned for each in stops}.items()))


@solves("futility-design")
def _(
    true_rate: float,
    looks: list[int],
    prior: Any,
    p0: float,
    final_threshold: float,
    futility_pp: float,
) -> Any:
    rules = {"cut": p0, "guarantee": final_threshold, "futility": futility_pp}
    [found] = _futility(looks, [true_rate], prior=prior, **rules).scenarios.values()
    return {
        "p_success": found.success,
        "p_stop_early": found.futility,
        "mean_n": found.expected_size,
    }


@solves("futility-bounds")
def _(prior: Any, p0: float, final_threshold: float, futility_pp: float, size: int) -> Any:
    rules: dict[str, Any] = {"cut": p0, "guarantee": final_threshold, "futility": futility_pp}
    design = _futility(list(range(1, size + 1)), prior=prior, **rules)
    # At the end, whatever falls short of success is futile.
    first = _first_sizes(design) | {design.boundaries[-1].success[0][0] - 1: size}
    return {"n": [*first.values()], "bound": [*first], "first_ten": [*first.values()][:10]}


@solves("chen-two-stage")
def _(
    N: int,
    looks: list[int],
    p0: float,
    p1: float,
    theta_T: float,
    prior: Any,
    futility_if_predictive_below: float,
) -> Any:
    rules = {"cut": p0, "guarantee": theta_T, "futility": futility_if_predictive_below}
    design = _futility([*looks, N], [p0, p1], prior=prior, **rules)
    null, hoped = design.scenarios.values()
    return {
        "needed": design.boundaries[-1].success[0][0],
        "bounds": list(_first_sizes(design)),
        "type1": null.success,
        "early_stop_null": null.futility,
        "power": hoped.success,
        "early_stop_alt": hoped.futility,
    }


@solves("vaccine-design")
def _(cases: list[int], efficacies: list[float], null_VE: float, **given: Any) -> Any:
    def share(efficacy: float) -> float:
        return (1 - efficacy) / (2 - efficacy)

    protocol = _protocol(
        "vaccine",
        [{"cases": share(each)} for each in efficacies],
        prior=given["prior_on_vaccine_share"],
        looks=cases,
        interim=cases[:3],
        cut=share(null_VE),
        guarantee=given["final_threshold"],
        thresholds=[given["interim_threshold"]] * 4 + [given["final_threshold"]],
        futility=given["futility_if_predictive_below"],
    )
    design = evaluate(protocol)
    figures: dict[str, Any] = {
        str(efficacy): {
            "success": [each.success for each in found.looks],
            "futility": [each.futility for each in found.looks[:3]],
            "overall": found.success,
        }
        for efficacy, found in zip(efficacies, design.scenarios.values(), strict=True)
    }
    figures["futility_ignored"] = design.scenarios["0"].success_if_futility_ignored
    boundaries = {
        "success_if_vaccine_cases_at_most": [each.success[0][1] for each in design.boundaries],
        "futility_if_at_least": [each.futility[0][0] for each in design.boundaries[:3]],
    }
    return ByName(boundaries=boundaries, printed=figures, recomputed=figures)


@solves("thall-simon")
def _(N: int, priorE: Any, priorS: Any, x: int, n: int, threshold: float) -> Any:
    protocol = _protocol("historical", prior=priorE, control=priorS, final=N, threshold=threshold)
    difference = Difference(BetaPrior(*priorE).updated(x, n), BetaPrior(*priorS).updated(0, 0))
    first = _first_sizes(evaluate(protocol))
    return {"probability": difference.below(0), "first_n": list(first.values())}


@solves("five-looks")
def _(true_rates: list[float], looks_total_n: list[int], prior: Any, threshold: float) -> Any:
    priors = {"prior": prior, "control": prior, "weights": [1]}
    truths = [{"old": true_rates[0], "new": true_rates[1]}]
    [found] = _figures(
        _protocol(
            "two-arms", truths, ratio=[1, 1], looks=looks_total_n, threshold=threshold, **priors
        )
    )
    return {
        "p_superiority": found.success + found.harm,
        "p_superior_by_arm": [found.harm, found.success],
        "mean_n": found.expected_size,
        "stop_by_look": [each.success + each.harm for each in found.looks],
    }


@solves("robust-control-design")
def _(prior: Any, nT: int, nC: int, true_rates: Any) -> Any:
    protocol = _protocol(
        "two-arms",
        [{"new": new, "old": old} for new, old in true_rates],
        ratio=[nT, nC],
        looks=[nT + nC],
        threshold=0.975,
        prior=[1, 1],
        control=np.transpose([prior["a"], prior["b"]]).tolist(),
        weights=prior["w"],
    )
    return [each.success for each in _figures(protocol)]


@solves("adaptive-arms")
def _(true_rates: list[float], looks_total_n: list[int], **thresholds: float) -> Any:
    truths = [dict(zip("ABCD", true_rates, strict=True))]
    [found] = _figures(_protocol("four-arms", truths, looks=looks_total_n, **thresholds))
    errors, size = found.errors, found.expected_size
    if errors is None:
        raise ValueError("a simulated design has no standard errors")
    return {
        "p_superiority": Estimate(found.success, errors.success),
        "mean_n": Estimate(size, errors.expected_size),
        # Shares give sizes only where no trial stops early, and only there are they compared.
        "mean_n_by_arm": [
            Estimate(size * share, size * errors.expected_share[arm])
            for arm, share in found.expected_share.items()
        ],
    }


@solves("urn-shares")
def _(size: int, rates: Any) -> Any:
    protocol = _protocol("urn", [{"new": new, "old": old} for new, old in rates], final=size)
    return [each.expected_share["new"] for each in _figures(protocol)]


@solves("michigan-ecmo")
def _(on_control: list[int], survived: list[int]) -> Any:
    rows = Participants.numbered(np.array(on_control), {"y": np.array(survived, float)})
    look = analyse(_protocol("urn", final=len(rows)), rows)
    arms: Any = look.cut.primary
    table = [[each.events, each.known - each.events] for each in arms]
    return {
        "randomisation_p": look.metrics["rerun.p_value"],
        "fisher_p": m.fisher_test(table, "above").p.inclusive,
        "ecmo_better": look.metrics["effect.high"],
    }


@solves("survival-forecast")
def _(size: int, follow_up: float, prior: Any, test: str) -> Any:
    protocol = _protocol("survival", final=size, follow_up=follow_up, prior=prior)
    protocol = protocol.changed(analyses={test: protocol.analyses[test]})
    data = (FOLDER / "references" / "simulated_survival.csv").read_bytes()
    [finding] = analyse(protocol, read_records(protocol, data)).findings
    return {
        "pp_now": finding.estimates[f"{test}.probability_if_stopped"],
        "pp_max": finding.estimates[f"{test}.probability"],
    }
