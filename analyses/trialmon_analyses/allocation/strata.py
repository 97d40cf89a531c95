"""Strata: groups of participants within which the arms are kept in balance."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field

from ..phrasing import listed
from ..problems import Problem, refuse_if_any, suggestion


@dataclass(frozen=True)
class Strata:
    site: bool = False
    #: What a site is asked at enrolment: each factor's name and its levels.
    factors: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    def key(self, site: str, answers: Mapping[str, str]) -> str:
        """The name under which a participant's stratum keeps its memory, or raise Refusal."""
        problems = [
            Problem(name, f"This is not a factor. {suggestion(name, self.factors)}")
            for name in answers
            if name not in self.factors
        ]
        problems += [
            Problem(name, f"Choose {listed(levels, 'or')}.")
            for name, levels in self.factors.items()
            if answers.get(name) not in levels
        ]
        if self.site and not site:
            problems.append(Problem("site", "Allocation is stratified by site, so one is needed."))
        refuse_if_any(problems)
        return json.dumps([site] * self.site + [answers[name] for name in self.factors])
