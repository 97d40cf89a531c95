"""An endpoint's prior as a chart, for the types whose priors have a density to draw."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import betaln, gammaincinv, gammaln, stdtrit

from trialmon_analyses.blocks import Axis, Block, Chart, Sentence, Series, Table
from trialmon_analyses.inference import BetaPrior, Floats
from trialmon_analyses.inference.normal import NormalPrior
from trialmon_analyses.monitoring import Protocol, Question
from trialmon_analyses.monitoring.endpoints import (
    Binary,
    Categorical,
    Continuous,
    Endpoint,
    Followed,
)
from trialmon_analyses.phrasing import listed, number, spoken

QUANTILES = np.array([0.025, 0.5, 0.975])
MOST_CURVES = 8


@dataclass(frozen=True)
class Curve:
    x: Floats
    density: Floats
    quantiles: Floats


def _of_a_rate(prior: BetaPrior) -> Curve:
    rate = prior.updated(0, 0)
    # Where the mass is as well as evenly, or a narrow prior would fall between the points.
    near = rate.quantile(np.linspace(0.001, 0.999, 60))
    even = np.linspace(0.01, 0.99, 99)
    is_narrow = near[-1] - near[0] < 0.3
    x = np.unique(np.clip([*even, *near], 1e-6, 1 - 1e-6)) if is_narrow else even
    return Curve(x, rate.density(x), rate.quantile(QUANTILES))


def _of_a_mean(prior: NormalPrior) -> Curve:
    """Student's t, once the unknown variance is averaged over."""
    scale, df = prior.sd / np.sqrt(prior.n), prior.df
    t = np.linspace(-1, 1, 101) * min(stdtrit(df, 0.995), 20)
    log_density = -(df + 1) / 2 * np.log1p(t**2 / df) - betaln(0.5, df / 2) - np.log(df) / 2
    quantiles = prior.mean + scale * stdtrit(df, QUANTILES)
    return Curve(prior.mean + scale * t, np.exp(log_density) / scale, quantiles)


def _of_a_hazard(shape: float, rate: float) -> Curve:
    low, high = gammaincinv(shape, np.array([0.005, 0.995])).tolist()
    x = np.linspace(low, high, 101).clip(1e-9)
    density = rate * np.exp((shape - 1) * np.log(x) - x - gammaln(shape))
    return Curve(x / rate, density, np.asarray(gammaincinv(shape, QUANTILES) / rate, float))


def _axis(endpoint: Endpoint) -> Axis:
    if isinstance(endpoint, Followed):
        return Axis(title=f"Events a {endpoint.unit.removesuffix('s')}")
    return Axis(title="Mean" if isinstance(endpoint, Continuous) else "Rate")


def _curves(question: Question, arm: str) -> Iterator[tuple[str, Curve]]:
    match endpoint := question.endpoint:
        case Binary():
            yield "", _of_a_rate(question.prior_of(arm))
        case Categorical():
            shapes = endpoint.prior_of(arm)
            for category, shape in zip(endpoint.categories, shapes, strict=True):
                marginal = BetaPrior.mixture([(shape, shapes.sum() - shape)], [1.0])
                yield spoken(category), _of_a_rate(marginal)
        case Continuous() if (prior := endpoint.prior_of(arm)).n and prior.df:
            yield "", _of_a_mean(prior)
        case Followed() if (gamma := endpoint.prior_of(arm)).rate:
            yield "", _of_a_hazard(gamma.shape, gamma.rate)


def prior_blocks(protocol: Protocol, name: str) -> list[Block]:
    question, endpoint = Question(protocol, name, protocol.arms), protocol.endpoints[name]
    alike: dict[str, list[str]] = {}
    for arm in protocol.arms:
        alike.setdefault(endpoint.describe_prior(arm), []).append(arm)
    curves = {
        ", ".join(filter(None, [listed(arms) * (len(alike) > 1), what])) or "Prior": curve
        for arms in alike.values()
        for what, curve in _curves(question, arms[0])
    }
    stated = "; ".join(f"{text} on {listed(arms)}" for text, arms in alike.items())
    title, note = f"The prior for {spoken(name)}", f"It is {stated}."
    if not curves:
        return [Sentence(text=f"{title} is {stated}.")]
    series = [
        Series(name=key, x=each.x.tolist(), y=each.density.tolist(), style="line")
        for key, each in curves.items()
    ]
    if len(series) == 1:
        series = [series[0].model_copy(update={"legend": False, "style": "area"})]
    rows = [[key, *map(number, each.quantiles.tolist())] for key, each in curves.items()]
    chart = Chart(
        title=title,
        x=_axis(endpoint),
        y=Axis(title="Density", ticks=False),
        series=series[:MOST_CURVES],
        note=note,
        table=Table(title=title, header=["Of", "2.5%", "Median", "97.5%"], rows=rows),
    )
    return [chart]
