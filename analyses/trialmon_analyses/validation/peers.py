"""References that take one calculation. Inputs have the names that their sources use."""

from typing import Any

from .. import methods as m
from ..inference import (
    AlphaSpending,
    BetaPrior,
    Claim,
    Difference,
    LooksAhead,
    effective_sample_size,
    predictive_probability,
    robustified,
)
from .reference import solves


def _mixture(given: Any) -> BetaPrior:
    return BetaPrior.mixture(list(zip(given["a"], given["b"], strict=True)), given["w"])


def _components(shapes: Any, weights: Any) -> dict[str, Any]:
    return {"w": weights, "a": [a for a, _ in shapes], "b": [b for _, b in shapes]}


@solves("effective-size")
def _(prior: Any, method: Any) -> Any:
    return effective_sample_size(_mixture(prior), method)


@solves("robustified-prior")
def _(mixture: Any, weight: float) -> Any:
    found = robustified(_mixture(mixture), weight)
    return _components(found.shapes, found.weights)


@solves("robust-posterior")
def _(prior: Any, r: int, n: int) -> Any:
    found = m.mixture(r, n, _mixture(prior).shapes, prior["w"])
    rate = _mixture(prior).updated(r, n)
    return {**_components(found.shapes, found.weights), "mean": rate.mean(), "sd": rate.sd()}


@solves("robust-quantiles")
def _(prior: Any, r: int, n: int) -> Any:
    return _mixture(prior).updated(r, n).quantile([0.025, 0.5, 0.975])


@solves("robust-difference")
def _(prior: Any, r: int, n: int, treated: Any, cuts: list[float]) -> Any:
    difference = Difference(BetaPrior(*treated).updated(0, 0), _mixture(prior).updated(r, n))
    return [difference.above(cut) for cut in cuts]


@solves("difference-")
def _(p1: Any, p2: Any, cut: float | None = None) -> Any:
    difference = Difference(BetaPrior(*p1).updated(0, 0), BetaPrior(*p2).updated(0, 0))
    return difference.quantile([0.025, 0.975]) if cut is None else difference.above(cut)


@solves("one-arm-forecast")
def _(x: int, n: int, N: int, prior: Any, p0: float, direction: str, threshold: float) -> Any:
    claim = Claim("rate", "below" if direction == "less" else "above", p0, threshold)
    return predictive_probability(claim, [BetaPrior(*prior).updated(x, n)], [N - n])


@solves("two-arms-forecast")
def _(prior: Any, margin: float, threshold: float, **counts: int) -> Any:
    rates = [BetaPrior(*prior).updated(counts[f"x{arm}"], counts[f"n{arm}"]) for arm in (1, 2)]
    to_come = [counts[f"N{arm}"] - counts[f"n{arm}"] for arm in (1, 2)]
    return predictive_probability(Claim("difference", "above", margin, threshold), rates, to_come)


@solves("boundaries-")
def _(family: Any, alpha: float, information: list[float]) -> Any:
    return AlphaSpending(family, alpha).boundaries(information)


@solves("crossing-chance")
def _(information: list[float], look: int, z: float, theta: float) -> Any:
    boundaries = AlphaSpending().boundaries([each / information[-1] for each in information])
    ahead = LooksAhead(information[look - 1], information[look:], boundaries[look:])
    return ahead.crossed_by(z, theta)


@solves("jzs-")
def _(x: Any, rscale: float, y: Any = None, sides: Any = ()) -> Any:
    def factor(side: Any) -> float:
        return m.mean_bayes_factor(x, control=y, scale=rscale, alternative=side).bf10

    return list(map(factor, sides)) or factor("two_sided")


@solves("lee-liu")
def _(x: int, n: int, N: int, p0: float, theta_T: float, prior: Any) -> Any:
    rate = BetaPrior(*prior).updated(x, n)
    forecast = predictive_probability(Claim("rate", "above", p0, theta_T), [rate], [N - n])
    return {"predictive": forecast, "posterior": rate.above(p0)}


@solves("phase1b-mixture")
def _(x: int, n: int, p0: float, mix: Any, w: Any) -> Any:
    return BetaPrior.mixture(mix, w).updated(x, n).above(p0)


@solves("phase1b-uncertain-control")
def _(x: int, n: int, priorE: Any, priorS: Any, delta: float) -> Any:
    rates = BetaPrior(*priorE).updated(x, n), BetaPrior(*priorS).updated(0, 0)
    return Difference(*rates).above(delta)


@solves("vaccine-efficacy")
def _(vaccine: int, placebo: int, prior: Any, person_time: list[float]) -> Any:
    shares = BetaPrior(*prior).updated(vaccine, vaccine + placebo).quantile([0.975, 0.025])
    return 1 - shares / (1 - shares) * person_time[1] / person_time[0]


@solves("vaccine-severe-cases")
def _(total_severe: list[int], stop_if_vaccine_at_least: list[int], share: float) -> Any:
    rules = zip(stop_if_vaccine_at_least, total_severe, strict=True)
    return [100 * m.binomial_test(least, cases, share).p.inclusive for least, cases in rules]
