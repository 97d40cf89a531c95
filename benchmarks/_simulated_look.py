"""One analysis at a look at simulated participants, ready for the call that the server makes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import partial

import numpy as np

from trialmon_analyses.monitoring import Protocol, read_protocol
from trialmon_analyses.monitoring.cut import cut_of
from trialmon_analyses.monitoring.finding import Finding, find
from trialmon_analyses.monitoring.records import Outcomes, Participants, State
from trialmon_analyses.monitoring.schedule import as_planned

TODAY = date(2024, 1, 1)
ENDPOINTS = {
    "binary": "",
    "continuous": "",
    "categorical": 'ordered = true\ncategories = ["a", "b", "c", "d", "e", "f"]',
    "time_to_event": "follow_up = 365",
    "events": "follow_up = 365",
}


@dataclass(frozen=True)
class Trial:
    """Its first look has `size` participants, and its last twice as many. A twentieth pend."""

    size: int
    kind: str = "binary"
    ratio: Sequence[int] = (1, 1)
    #: Of events, or of the endpoint's yes. The control's is lower by about a standard error.
    rate: float = 0.3
    sites: int = 1
    #: More keys of the endpoint, and more tables of the protocol.
    endpoint: str = ""
    tables: str = ""

    def protocol(self, analysis: str) -> Protocol:
        arms = [f"arm{index}" for index in range(len(self.ratio))]
        ratio = f"ratio = {list(self.ratio)}"
        counted, looks = "outcomes", [self.size * 19 // 20, 2 * self.size]
        if self.kind in {"time_to_event", "events"}:
            counted, looks = "events", [round(self.size * self.rate * each) for each in (0.4, 1.2)]
        return read_protocol(
            f'title = "Simulated"\narms = {arms}\n'
            + f'control = "{arms[-1]}"\n' * (len(arms) > 1)
            + f'looks = {{ count = "{counted}", at = {looks}, max_enrolled = {2 * self.size} }}\n'
            + f'allocation = {{ plugin = "simple", {ratio} }}\n' * (len(arms) > 1)
            + f"analyses.it = {{ {analysis} }}\n{self.tables}\n"
            + f'[endpoints.y]\ntype = "{self.kind}"\nbetter = "higher"\n'
            + f"{ENDPOINTS[self.kind]}\n{self.endpoint}"
        )

    def participants(self) -> Participants:
        rng, size = np.random.default_rng(self.size), self.size
        arm = rng.choice(len(self.ratio), size, p=np.divide(self.ratio, sum(self.ratio)))
        gap = (arm == len(self.ratio) - 1) * 2 / np.sqrt(size)
        rate = np.maximum(self.rate - gap * np.sqrt(self.rate), self.rate / 2)
        age, baseline = np.linspace(420, 1, size).round(), rng.normal(size=size)
        time, seen = rng.exponential(365 / rate).round(), np.minimum(age, 365)
        value, extra = {
            "binary": (rng.random(size) < rate, np.nan * age),
            "continuous": (baseline + rng.normal(size=size) - gap, baseline),
            "categorical": (rng.binomial(5, rate), np.nan * age),
            "time_to_event": (np.minimum(time, seen), time <= seen),
            "events": (rng.poisson(rate * seen / 365), seen),
        }[self.kind]
        outcomes = replace(
            Outcomes.known(value.astype(float)),
            state=np.where(np.arange(size) < size * 19 // 20, State.KNOWN, State.PENDING),
            extra=extra.astype(float),
        )
        return replace(
            Participants.numbered(arm, {}),
            site=(self.sites * rng.random(size) ** 2).astype(int).astype(str).astype(object),
            enrolled=np.datetime64(TODAY) - age.astype("timedelta64[D]"),
            outcomes={"y": outcomes},
        )

    def look(self, analysis: str) -> Callable[[], Finding]:
        protocol = self.protocol(analysis)
        cut = cut_of(protocol, self.participants(), TODAY, path=True)
        place = replace(as_planned(protocol, 0), count=cut.count(protocol))
        return partial(find, protocol, "it", cut, place)
