"""The checks of an analysis plugin."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar, get_args, get_type_hints

import numpy as np

from ..monitoring import Estimate, Metric, Protocol
from ..monitoring.analyses import BoundAnalysis, bind, thresholds_of
from ..monitoring.cut import Cut
from ..monitoring.protocol import Rule
from ..monitoring.schedule import Place
from ..problems import Refusal
from .batches import Batch, grid, paired
from .explanations import checked_blocks
from .outcome import SAME, Breach, Check, Outcome, demand
from .samples import Sample, described

T = TypeVar("T")
Values = dict[str, Estimate]
SEED = 1
#: How far two simulated values may differ, in standard errors of their difference.
STANDARD_ERRORS = 5
#: For speed, a batch may be this far from a single look wherever no rule's threshold is near.
ROUGH = 1e-4


def check_analysis(protocol: Protocol, name: str, samples: Sequence[Sample]) -> Outcome:
    outcome = Outcome(protocol.analyses[name].plugin, f"analyses.{name}")
    bound = bind(protocol, name)
    outcome.attempt("declared metrics", "the protocol alone", partial(_check_declarations, bound))
    if outcome.faults:
        return outcome
    trial = _Trial(bound, outcome)
    # Built first, from totals that no plugin has yet had the chance to change.
    batches = []
    if _meets_batches(bound):
        batches = [grid(samples[0], trial.endpoint), paired([samples[0], *samples[2:-1]])]
    first = [trial.one_look(each) for each in samples]
    # Only after the others, so that whatever a plugin keeps from call to call has changed.
    for sample, found in zip(samples[:3], first, strict=False):
        if found:
            trial.attempt("repeatable", sample, partial(trial.again, sample, *found))
    if first[0]:
        trial.attempt(
            "wanted metrics", samples[0], partial(trial.each_alone, samples[0], first[0][0])
        )
        for batch in batches:
            work = partial(trial.batch, batch, samples[0].place)
            trial.guarded("batch equals single", batch.name, batch.cut, work)
    return outcome


def _with_a_rule(bound: BoundAnalysis, metric: str, threshold: float) -> BoundAnalysis:
    rule = Rule.model_validate({"signal": "harm", "when": {"metric": metric, "above": threshold}})
    return replace(bound, protocol=bound.protocol.changed(rules=(rule,)))


def _meets_batches(bound: BoundAnalysis) -> bool:
    """Batches are of totals, for a running metric or for a rule, which a plugin may refuse."""
    return bound.plugin.needs != "rows" and any(
        metric.running or not list(_with_a_rule(bound, name, 0.5).problems())
        for name, metric in bound.declared.items()
    )


def _check_declarations(bound: BoundAnalysis) -> None:
    plugin, kinds = bound.plugin, get_args(get_type_hints(Metric)["kind"])
    demand(getattr(plugin, "title", ""), "it has no `title`")
    for question in bound.questions.values():
        demand(plugin.describe(question), "`describe` gives no words")
        declared = list(plugin.declares(question))
        demand(declared, "it declares no metric")
        demand(declared == list(plugin.declares(question)), "`declares` changes from call to call")
        names = [each.name for each in declared]
        for each in declared:
            demand(each.name and each.meaning, "a metric lacks its name or its meaning")
            demand(names.count(each.name) == 1, f"{each.name} is declared twice")
            demand(each.kind in kinds, f"the kind of {each.name} is not one of {', '.join(kinds)}")
            demand(abs(each.favour or 0) <= 1, f"the favour of {each.name} is not from -1 to 1")
            by_rows = each.running and plugin.needs == "rows"
            demand(not by_rows, f"{each.name} is `running`, but there are no rows between looks")


def _demand_same(name: str, found: Estimate, expected: Estimate, how: str, otherwise: str) -> None:
    noise = STANDARD_ERRORS * math.hypot(float(found.error), float(expected.error))
    same = np.isclose(
        found.value, expected.value, SAME, SAME + np.nan_to_num(noise), equal_nan=True
    )
    demand(same, f"{name} is {found.value:.10g} {how}, but {expected.value:.10g} {otherwise}")


@dataclass(frozen=True)
class _Trial:
    bound: BoundAnalysis
    outcome: Outcome

    @property
    def endpoint(self) -> str:
        return self.bound.protocol.endpoint_name(self.bound.name)

    def _given(self, sample: Sample) -> Cut:
        """As on the server, only a plugin that says that it needs the rows can read them."""
        cut = sample.cut
        return cut if self.bound.plugin.needs == "rows" else replace(cut, rows=_undeclared_rows)

    def _inputs(self, cut: Cut) -> dict[str, Any]:
        found: dict[str, Any] = {
            "totals": repr([[arm.as_json() for arm in arms] for arms in cut.totals.values()]),
            "settings": repr(dict(self.bound.plugin)),
            "protocol": repr(self.bound.protocol),
        }
        if self.bound.plugin.needs == "rows":
            rows = cut.rows()
            columns = [rows.ids, rows.arm, rows.site, rows.enrolled, *rows.groups.values()]
            columns += [x for each in rows.outcomes.values() for x in vars(each).values()]
            found["rows"] = [each.tobytes() for each in columns]
        return found

    def guarded(self, check: Check, data: str, cut: Cut, work: Callable[[], T]) -> T | None:
        """A check, and then whether the plugin changed anything that it was given."""

        def compare() -> None:
            for what, now in self._inputs(cut).items():
                demand(now == before[what], f"it changed the {what} that it was given")

        before = self._inputs(cut)
        found = self.outcome.attempt(check, data, work)
        self.outcome.attempt("inputs unchanged", data, compare)
        return found

    def attempt(self, check: Check, sample: Sample, work: Callable[[], T]) -> T | None:
        return self.guarded(check, sample.described(self.endpoint), sample.cut, work)

    def _values(self, cut: Cut, place: Place, wanted: Sequence[str] | None = None) -> Values:
        found = {}
        for name, each in self.bound.metrics(cut, place, wanted, SEED).items():
            demand(isinstance(each, Estimate), f"{name} is not an Estimate")
            value, error = np.asarray(each.value, float), np.asarray(each.error, float)
            demand(value.size == error.size == 1, f"{name} is not one number")
            found[name] = Estimate(value.item(), error.item())
        return found

    def _measured(self, sample: Sample) -> Values | None:
        try:
            values = self._values(self._given(sample), sample.place)
        except Refusal as refusal:
            if sample.ordinary:
                raise
            self.outcome.notes.append(f"It refuses {sample.name}: {refusal}")
            return None
        if missing := [name for name, each in values.items() if not math.isfinite(each.value)]:
            ruled = ", ".join(each for each in missing if each in thresholds_of(sample.protocol))
            demand(not (ruled and sample.ordinary), f"a rule needs {ruled}, which has no value")
            self.outcome.notes.append(f"On {sample.name}, no value of {', '.join(missing)}.")
        return values

    def _in_range(self, values: Values) -> bool:
        declared = self.bound.declared
        for name, each in values.items():
            demand(not each.error < 0, f"the standard error of {name} is negative")
            if declared[name].kind in {"region", "probability"}:
                outside = each.value < 0 or each.value > 1
                demand(not outside, f"{name} is {each.value!r}, which is no probability")
        for prefix, question in self.bound.questions.items():
            own = self.bound.plugin.declares(question)
            regions = [values[prefix + each.name] for each in own if each.kind == "region"]
            total = sum(float(each.value) for each in regions)
            slack = SAME + STANDARD_ERRORS * sum(float(each.error) for each in regions)
            demand(not (regions and abs(total - 1) > slack), f"its regions add up to {total:.10g}")
        return True

    def _explained(self, sample: Sample, values: Values) -> list[Any]:
        # A look stores no infinity, so `explain` is given NaN in its place.
        stored = {
            name: each if math.isfinite(each.value) else Estimate(math.nan)
            for name, each in values.items()
        }
        return checked_blocks(self.bound.explain(self._given(sample), sample.place, stored, SEED))

    def one_look(self, sample: Sample) -> tuple[Values, list[Any] | None] | None:
        check: Check = "ordinary data" if sample.ordinary else "edge data"
        values = self.attempt(check, sample, partial(self._measured, sample))
        data = sample.described(self.endpoint)
        if not values or not self.outcome.attempt(
            "declared metrics", data, partial(self._in_range, values)
        ):
            return None
        return values, self.attempt("explanation", sample, partial(self._explained, sample, values))

    def again(self, sample: Sample, values: Values, blocks: list[Any] | None) -> None:
        for name, each in self._values(self._given(sample), sample.place).items():
            cause = f"{name} was {values[name].value!r}, and then {each.value!r} from the same seed"
            demand(repr(each) == repr(values[name]), cause)  # as text, where NaN equals NaN
        if blocks is not None:
            demand(self._explained(sample, values) == blocks, "its explanation changed")

    def each_alone(self, sample: Sample, values: Values) -> None:
        for name, expected in values.items():
            found = self._values(self._given(sample), sample.place, [name])[name]
            _demand_same(name, found, expected, "when it alone is wanted", "with the others")

    def batch(self, batch: Batch, place: Place) -> None:
        singles = {}
        for index, cut in batch.members.items():
            try:
                singles[index] = self._values(cut, place)
            except Refusal:
                return  # a batch cannot be asked for more than its members give
        for name, each in self.bound.metrics(batch.cut, place, seed=SEED).items():
            try:
                value, error = (np.broadcast_to(x, batch.shape) for x in (each.value, each.error))
            except ValueError:
                cause = f"{name} has the shape {np.shape(each.value)}, not {batch.shape}"
                raise Breach(cause) from None
            for index, single in singles.items():
                data = described(self.bound.protocol, batch.members[index], self.endpoint)
                found, alone = Estimate(value[index], error[index]), float(single[name].value)
                if SAME < abs(float(found.value) - alone) <= ROUGH and not found.error:
                    ruled = _with_a_rule(self.bound, name, alone)
                    careful = ruled.metrics(batch.cut, place, [name], SEED)[name].value
                    found = Estimate(np.broadcast_to(careful, batch.shape)[index])
                _demand_same(name, found, single[name], "in the batch", f"alone ({data})")


def _undeclared_rows() -> Any:
    raise Breach('it reads the rows, which takes needs = "rows"')
