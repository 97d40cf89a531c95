"""The answer that a closed report opens with."""

from collections.abc import Sequence

from trialmon_analyses.monitoring import Look
from trialmon_analyses.monitoring.advice import advice, headline
from trialmon_analyses.monitoring.conclusion import Reason
from trialmon_analyses.phrasing import capitalised

from .report import Answer

#: Past this many, the rules are left to their table.
MOST_REASONS = 4


def name_of_rule(reason: Reason) -> str:
    return f"{capitalised(reason.signal)} rule" + f" for {reason.arm}" * bool(reason.arm)


def answer_of(look: Look, notes: Sequence[str]) -> Answer:
    decisive = look.conclusion.decisive
    reasons = [f"{name_of_rule(each)}: {each.sentence}" for each in decisive]
    if len(reasons) > MOST_REASONS:
        reasons = ["Each rule, with its numbers, is in the tables of rules below."]
    return Answer(
        look.conclusion.signal,
        headline(look),
        advice(look),
        reasons,
        [*notes, "A signal is advice. People stop trials."],
    )
