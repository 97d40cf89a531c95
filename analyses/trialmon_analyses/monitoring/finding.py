"""One analysis at one look. Whatever its plugin does, the result is a finding."""

import hashlib
import json
import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..blocks import Block, Part
from ..deadline import in_time
from ..phrasing import capitalised, spoken
from ..problems import Refusal
from .analyses import BoundAnalysis, bind
from .category_chart import category_chart
from .contract import ANALYSES, Estimate, Metric
from .cut import Cut
from .endpoints import Categorical
from .protocol import AT_ONCE, Protocol
from .schedule import Place, is_of_safety
from .withholding import safety_cut


class Finding(Part):
    analysis: str
    plugin: str
    #: The distribution and version that computed it.
    release: str = ""
    title: str = ""
    declared: list[Metric] = []
    #: None where the plugin gave NaN.
    values: dict[str, float | None] = {}
    #: Standard errors, of simulated values only.
    errors: dict[str, float] = {}
    #: Running metrics at each point of the cut's path.
    path: dict[str, list[float | None]] = {}
    blocks: list[Block] = []
    #: Whether its plugin read each participant's data, so that its blocks may single one out.
    from_rows: bool = False
    #: Why there are no values, or why there is no explanation of them.
    failure: str = ""

    @property
    def heading(self) -> str:
        name = capitalised(spoken(self.analysis))
        return (
            self.title
            if name.lower() in self.title.lower()
            else f"{name} · {self.title}".strip(" ·")
        )

    @property
    def estimates(self) -> dict[str, Estimate]:
        return {
            name: Estimate(np.nan if value is None else value, self.errors.get(name, 0.0))
            for name, value in self.values.items()
        }


def failed(protocol: Protocol, analysis: str, why: str) -> Finding:
    plugin = protocol.plugin_of(analysis)
    failure = f'The plugin "{plugin}" failed in the analysis "{analysis}": {why.rstrip(".")}.'
    return Finding(analysis=analysis, plugin=plugin, failure=failure)


def why_it_failed(error: Exception) -> str:
    if isinstance(error, Refusal):
        return " ".join(problem.cause for problem in error.problems)
    return str(error) if isinstance(error, TimeoutError) else f"{type(error).__name__}: {error}"


def find(
    protocol: Protocol, analysis: str, cut: Cut, place: Place, *, explained: bool = True
) -> Finding:
    """Run an analysis under the time limit. A failure is recorded in the finding, not raised.

    Unless `explained`, it has the same numbers, but no blocks and no path.
    """
    # From the data alone, so that the same cut always gives the same simulation.
    totals = json.dumps(cut.as_json()["totals"], sort_keys=True).encode()
    seed = int.from_bytes(hashlib.sha256(totals).digest()[:8])
    try:
        bound = bind(protocol, analysis)
        if is_of_safety(protocol, analysis):
            cut = safety_cut(protocol, cut)
        finding = in_time(lambda: _measured(bound, cut, place, seed))
    except Exception as error:
        return failed(protocol, analysis, why_it_failed(error))
    if not explained:
        return finding
    try:
        return in_time(lambda: _explained(finding, bound, cut, place, seed))
    except Exception as error:
        # The numbers stand, and so the rules can still be applied.
        failure = failed(protocol, analysis, f"{why_it_failed(error)}, while explaining its result")
        return finding.model_copy(update={"failure": failure.failure})


def _plain(value: float) -> float | None:
    return value if math.isfinite(value) else None


def _measured(bound: BoundAnalysis, cut: Cut, place: Place, seed: int) -> Finding:
    given = bound.metrics(cut, place, seed=seed)
    estimates = {name: given[name] for name in bound.declared}
    values = {name: np.asarray(each.value, float).item() for name, each in estimates.items()}
    for name, value in values.items():
        if bound.declared[name].kind in {"region", "probability"} and (value < 0 or value > 1):
            raise ValueError(f"{name} is {value}, which is no probability")
    errors = {name: np.asarray(each.error, float).item() for name, each in estimates.items()}
    plugin = bound.protocol.plugin_of(bound.name)
    return Finding(
        analysis=bound.name,
        plugin=plugin,
        release=ANALYSES.release(plugin),
        title=bound.plugin.title,
        from_rows=bound.plugin.needs == "rows",
        declared=list(bound.declared.values()),
        values={
            name: _plain(value) if math.isfinite(errors[name]) else None
            for name, value in values.items()
        },
        errors={name: error for name, error in errors.items() if 0 < error < math.inf},
    )


def _explained(
    finding: Finding, bound: BoundAnalysis, cut: Cut, place: Place, seed: int
) -> Finding:
    blocks = list(bound.explain(cut, place, finding.estimates, seed))
    blocks += _of_the_data(bound, cut)
    path = {
        name: [_plain(value) for value in np.ravel(each.value).tolist()]
        for name, each in _running(bound, cut, place).items()
    }
    return Finding(**{**dict(finding), "blocks": blocks, "path": path})


def _of_the_data(bound: BoundAnalysis, cut: Cut) -> list[Block]:
    """An endpoint's Kaplan-Meier curves, or its categories, go with the first of its analyses."""
    protocol, name = bound.protocol, bound.protocol.endpoint_name(bound.name)
    first = next(each for each in protocol.analyses if protocol.endpoint_name(each) == name)
    if bound.name != first:
        return []
    if isinstance(endpoint := protocol.endpoints[name], Categorical) and endpoint.ordered:
        arms = zip(protocol.arms, cut.totals[name], strict=True)
        known = {arm: totals for arm, totals in arms if totals.known}
        return [category_chart(name, endpoint, known)] if known else []
    return [cut.curves[name]] if name in cut.curves else []


def _running(bound: BoundAnalysis, cut: Cut, place: Place) -> Mapping[str, Estimate]:
    primary = bound.protocol.primary
    on_primary = bound.protocol.endpoint_name(bound.name) == primary
    if not cut.path or not on_primary or bound.name.endswith(AT_ONCE):
        return {}
    wanted = [name for name, metric in bound.declared.items() if metric.running]
    return bound.metrics(replace(cut, totals={primary: cut.path}), place, wanted)
