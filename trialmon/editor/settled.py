"""What a trial's data and looks have settled, so that no amendment can change it."""

from collections.abc import Iterator
from dataclasses import dataclass

from trialmon.enrolment.models import Assignment
from trialmon.looks.watching import latest_planned
from trialmon.trials.actions import can_randomise
from trialmon.trials.models import Trial
from trialmon_analyses.monitoring import Protocol
from trialmon_analyses.monitoring.analyses import bind
from trialmon_analyses.monitoring.schedule import Place
from trialmon_analyses.phrasing import as_written, listed
from trialmon_analyses.problems import Problem, Refusal

#: An endpoint's keys that say how outcomes are analysed. Any other says what an outcome is.
OF_THE_ANALYSIS = frozenset({"prior", "historical", "variances", "model", "breaks", "lost"})
_BY_THE_DATA = {
    "arms": "The data are recorded by arm, so the arms and their order stay.",
    "control": "The control stays once there are data, as every comparison is with it.",
    "entry": "A trial never mixes participants with totals.",
    "timezone": "Dates have been recorded in this time zone, so it stays.",
}


def settled(trial: Trial, new: Protocol) -> Iterator[Problem]:
    """Why the trial cannot take this protocol in place of the one in force."""
    change = _Change(trial, trial.protocol, new)
    if trial.randomises and not can_randomise(new):
        place = "entry" if new.entry == "totals" else "arms"
        yield Problem(place, "This trial is randomised here, which takes participants in two arms.")
    if trial.batches or trial.looks.exists():
        yield from change.by_the_data()
        yield from change.of_endpoints()
        yield from change.of_blinding()
    if Assignment.objects.filter(trial=trial).exists():
        yield from change.by_assignments()
    if held := latest_planned(trial):
        yield from change.by_looks(held)
        yield from change.by_history()


@dataclass(frozen=True)
class _Change:
    trial: Trial
    old: Protocol
    new: Protocol

    def by_the_data(self) -> Iterator[Problem]:
        for key, cause in _BY_THE_DATA.items():
            if getattr(self.old, key) != getattr(self.new, key):
                yield Problem(key, cause)
        cap, enrolled = self.new.looks.max_enrolled, self.trial.watch.enrolled
        if cap and cap < enrolled and cap != self.old.looks.max_enrolled:
            yield Problem("looks.max_enrolled", f"{enrolled:,} have been enrolled already.")

    def of_endpoints(self) -> Iterator[Problem]:
        old, new = self.old.endpoints, self.new.endpoints
        if gone := [f'"{name}"' for name in old if name not in new]:
            yield Problem("endpoints", f"Outcomes are recorded by name, so keep {listed(gone)}.")
        elif self.old.primary != self.new.primary:
            cause = "The looks count the primary endpoint, so it stays the first."
            yield Problem("endpoints", f"{cause} Rules can use any endpoint.")
        for name, endpoint in new.items():
            place = f"endpoints.{name}"
            if name not in old:
                if self.old.entry == "totals" and not gone:
                    yield Problem(
                        place, "The totals entered so far have nothing of a new endpoint."
                    )
            elif endpoint.type != old[name].type:
                yield Problem(f"{place}.type", "The type stays once there are data.")
            else:
                for key in type(endpoint).model_fields:
                    if key not in OF_THE_ANALYSIS and self._differs(name, key):
                        cause = "This says what an outcome means, so it stays once there are data."
                        yield Problem(f"{place}.{key}", f"{cause} Add another endpoint instead.")

    def _differs(self, name: str, key: str) -> bool:
        old, new = (getattr(each.endpoints.get(name), key, None) for each in (self.old, self.new))
        return bool(old != new)

    def of_blinding(self) -> Iterator[Problem]:
        old, new = self.old, self.new
        if old.treatment == "open_label" and new.treatment == "masked":
            yield Problem("treatment", "Sites have seen arms, so the trial cannot become masked.")
        if self.trial.state != Trial.State.STOPPED:
            for key in loosened(old, new):
                yield Problem(key, "This would unblind a trial under way. Stop the trial first.")

    def by_assignments(self) -> Iterator[Problem]:
        old, new = self.old, self.new
        cause = "Arms have been drawn by this, and each draw must stay verifiable."
        if old.allocation.plugin != new.allocation.plugin:
            yield Problem("allocation.plugin", cause)
        else:
            for key, field in type(new.allocator).model_fields.items():
                if getattr(old.allocator, key) != getattr(new.allocator, key):
                    yield Problem(f"allocation.{field.alias or key}", cause)
        if old.ratio != new.ratio:
            yield Problem("allocation.ratio", cause)
        # Each draw is stored with the counts it was given, and an adaptive one used the prior.
        for key in ["lost", *["prior"] * old.allocator.adaptive]:
            if old.primary in new.endpoints and self._differs(old.primary, key):
                yield Problem(f"endpoints.{old.primary}.{key}", cause)

    def by_looks(self, held: Place) -> Iterator[Problem]:
        """A look is known by its position, which is the same in every version."""
        old, new = self.old.looks, self.new.looks
        past, ahead = old.planned[: held.index + 1], new.planned[held.index + 1 :]
        if old.count != new.count:
            yield Problem("looks.count", "A look has been held by this count, so it stays.")
        elif held.final and new.planned != old.planned:
            yield Problem("looks", "The final look has been held, so the looks stay as they are.")
        elif new.planned[: len(past)] != past or not (ahead or held.final):
            shown = [as_written(each) for each in past]
            shown = shown if len(shown) < 8 else [*shown[:3], "…", shown[-1]]
            cause = f"Looks that have been passed stay. List {listed(shown)} first"
            yield Problem("looks", f"{cause}, and then at least a final look.")
        elif new.counts and not held.final and new.counts[held.index + 1] <= held.count:
            cause = f"The latest look was really held {old.when(held.count)}"
            yield Problem("looks", f"{cause}, so the next must come after that.")

    def by_history(self) -> Iterator[Problem]:
        """Such an analysis works out from its settings what it spent at the earlier looks."""
        old, new = self.old, self.new
        for name in dict.fromkeys(each.analysis for rule in old.rules for each in rule.when):
            try:
                before = bind(old, name).plugin
            except Refusal:
                # An amendment is the only way to be rid of a plugin that no longer loads.
                continue
            if before.needs != "history":
                continue
            cause = f'"{name}" builds on the looks held so far, as alpha spending does'
            if name not in new.analyses:
                yield Problem("analyses", f"{cause}, so it stays.")
            elif (before, old.endpoint_name(name)) != (
                bind(new, name).plugin,
                new.endpoint_name(name),
            ):
                yield Problem(f"analyses.{name}", f"{cause}, so its settings stay.")
            if _information(old) != _information(new):
                yield Problem("looks", f"{cause}, so the final size stays.")


def _information(protocol: Protocol) -> int | None:
    return protocol.looks.counts[-1] if protocol.looks.counts else protocol.looks.max_enrolled


def loosened(old: Protocol, new: Protocol) -> dict[str, str]:
    """Each key that would let more people see more, with what it does."""
    found = {}
    if (old.results, new.results) == ("closed", "shared"):
        found["results"] = "Results are no longer closed: they are shared, those of past looks too."
    if (old.treatment, new.treatment) == ("masked", "open_label"):
        found["treatment"] = "Treatment is no longer masked: sites see their participants' arms."
    return found
