"""The answer that a closed report opens with."""

from collections.abc import Sequence

from trialmon_analyses.monitoring import Look, Signal
from trialmon_analyses.monitoring.conclusion import Reason
from trialmon_analyses.phrasing import capitalised, listed, spoken

from .report import Answer

ADVICE = {
    Signal.CONTINUE: "No rule is met, so the advice is to continue.",
    Signal.INCONCLUSIVE: "The trial has reached its end with no rule met.",
    Signal.NOT_EVALUATED: "A rule could not be applied, so this look gives no advice.",
}
#: Past this many, the rules are left to their table.
MOST_REASONS = 4


def name_of_rule(reason: Reason) -> str:
    return f"{capitalised(reason.signal)} rule" + f" for {reason.arm}" * bool(reason.arm)


def _verdict(look: Look) -> tuple[str, str]:
    conclusion, signal = look.conclusion, look.conclusion.signal
    if (look.place.safety_only or look.place.kind != "planned") and signal == Signal.CONTINUE:
        met = "No harm rule is met." if conclusion.reasons else "No harm rule applies at this look."
        return "No harm signal", f"{met} Success and futility are not judged here."
    if signal == Signal.DROP:
        arms = listed(conclusion.drops)
        return f"Drop {arms}", f"The advice is to drop {arms} and continue with the other arms."
    headline = capitalised(spoken(signal))
    named = dict.fromkeys(each.arm for each in conclusion.fired if each.signal == signal)
    joint = {Signal.SUCCESS: "for", Signal.HARM: "on"}.get(signal)
    if joint and len(look.protocol.arms) > 2 and (arms := listed(filter(None, named))):
        headline += f" {joint} {arms}"
    return headline, ADVICE.get(signal, f"The advice is to stop for {signal}.")


def answer_of(look: Look, notes: Sequence[str]) -> Answer:
    decisive = look.conclusion.decisive
    reasons = [f"{name_of_rule(each)}: {each.sentence}" for each in decisive]
    if len(reasons) > MOST_REASONS:
        reasons = ["Each rule, with its numbers, is in the tables of rules below."]
    return Answer(
        look.conclusion.signal,
        *_verdict(look),
        reasons,
        [*notes, "A signal is advice. People stop trials."],
    )
