"""Phrases and tables that several answers share."""

import math
from collections.abc import Iterable, Sequence

from ..blocks import Sentence, Table
from ..methods import BayesFactor, ExactTest, Interval, Posterior, PValues, Region, SampleSizes
from ..phrasing import as_written, capitalised, listed, number, power_of_ten, probability

OPPOSITE = {"above": "below", "below": "above"}
OR_BEYOND = {"above": "or more", "below": "or fewer"}


def say(*sentences: str) -> Sentence:
    return Sentence(text=" ".join(capitalised(each) for each in sentences if each))


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    return Table(title=title, header=list(header), rows=[list(row) for row in rows])


def figures(title: str, named: dict[str, str]) -> Table:
    return table(title, ["Quantity", "Value"], named.items())


def percent(level: float) -> str:
    return f"{100 * level:.9g}%"


def magnitude(value: float) -> str:
    """For odds and likelihoods, which may be of any size."""
    return power_of_ten(math.log10(value)) if 0 < value < math.inf else number(value)


def beta(*shapes: float) -> str:
    return f"Beta({shapes[0]:.7g}, {shapes[1]:.7g})"


def within(value: float, interval: Interval) -> str:
    """With the digits that tell the ends of an interval apart, however narrow it is."""
    width = interval.high - interval.low
    if not 0 < 10 * width < abs(value) < math.inf:
        return number(value)
    digits = min(max(1 - math.floor(math.log10(width)), 0), 15)
    return f"{value:,.{digits}f}".replace("-", "−")


def span(interval: Interval) -> str:
    return f"{within(interval.low, interval)} to {within(interval.high, interval)}"


def median(posterior: Posterior) -> str:
    return within(posterior.median, posterior.interval)


def place(region: Region) -> str:
    low, high = as_written(region.low), as_written(region.high)
    if math.isinf(region.low):
        return f"below {high}"
    return f"above {low}" if math.isinf(region.high) else f"between {low} and {high}"


def estimated(noun: str, posterior: Posterior, kind: str = "credible") -> str:
    text = (
        f"{noun} is estimated at {median(posterior)} (posterior median; {percent(posterior.level)}"
        f" {kind} interval {span(posterior.interval)})."
    )
    chances = [f"{probability(x.probability)} that it is {place(x)}" for x in posterior.regions]
    return f"{text} The probability is {listed(chances)}." if chances else text


def p_is(value: float) -> str:
    shown = probability(value)
    return f"p {shown}" if shown[0] in "<>" else f"p = {shown}"


def tested(p: PValues) -> str:
    # Other programs sum the less probable results instead, so the sentence says which it is.
    two_sided = f"two-sided {p_is(p.two_sided)}, by doubling the smaller tail"
    return f"{p_is(p.inclusive)} (one-sided; mid-{p_is(p.mid)}; {two_sided})"


def readings(test: ExactTest, null_side: str) -> Table:
    rows = [
        ("Observed result included", test.p.inclusive, test.as_inclusive),
        ("Mid-p", test.p.mid, test.jeffreys),
        ("Observed result excluded", test.p.exclusive, test.as_exclusive),
    ]
    return table(
        "Each p-value beside its Bayesian reading",
        ["Test", "p-value", "Prior", f"Posterior probability that {null_side}"],
        [
            (name, probability(p), _betas(reading.prior), probability(reading.probability))
            for name, p, reading in rows
        ],
    )


def _betas(shapes: Sequence[float]) -> str:
    return listed(beta(*shapes[start : start + 2]) for start in range(0, len(shapes), 2))


def factor(found: BayesFactor, inverse: bool = False) -> str:
    return power_of_ten((-1 if inverse else 1) * found.log_bf10 / math.log(10))


def evidence(found: BayesFactor, alternative: str, null: str) -> str:
    is_null = found.evidence.favours == "null"
    favoured, other = (null, alternative) if is_null else (alternative, null)
    return (
        f"the data favour the hypothesis that {favoured} over the hypothesis that {other}, by a"
        f" Bayes factor of {factor(found, is_null)}: {found.evidence.strength} evidence."
    )


def hypotheses(found: BayesFactor, alternative: str, null: str) -> Table:
    against, in_favour = map(probability, found.probabilities)
    return table(
        "The two hypotheses, from equal prior odds",
        ["Hypothesis", "Bayes factor", "Posterior probability"],
        [
            (capitalised(alternative), factor(found), in_favour),
            (capitalised(null), factor(found, inverse=True), against),
        ],
    )


def reached(search: SampleSizes, target: float) -> str:
    """What the chance of success does as the size grows, as a predicate."""
    aim, largest = as_written(target), search.sizes[-1]
    if search.first is None:
        return f"does not reach {aim} at any size up to {largest:,}"
    if search.lasting == search.first:
        return f"reaches {aim} at a size of {search.first:,}"
    then = f"stays there from {search.lasting:,}" if search.lasting else "falls short again"
    return f"first reaches {aim} at a size of {search.first:,}, and {then} (tried to {largest:,})"
