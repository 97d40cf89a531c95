"""A look's headline and advice, in the words of every page, alert, report and command."""

import typing

from ..phrasing import capitalised, listed, spoken
from .conclusion import Conclusion
from .protocol import Protocol
from .verdict import Signal

_ADVICE = {
    Signal.CONTINUE: "No rule is met, so the advice is to continue.",
    Signal.INCONCLUSIVE: "The trial has reached its end with no rule met.",
    Signal.NOT_EVALUATED: "A rule could not be applied, so this look gives no advice.",
}
_OF_ARMS = {Signal.DROP: "Drop", Signal.SUCCESS: "Success for", Signal.HARM: "Harm on"}


class Concluded(typing.Protocol):
    """A finished look. A stored one loads its protocol and conclusion only if they are read."""

    @property
    def kind(self) -> str: ...
    @property
    def signal(self) -> str: ...
    @property
    def protocol(self) -> Protocol: ...
    @property
    def conclusion(self) -> Conclusion: ...


def arms_behind(look: Concluded) -> list[str]:
    """With three arms or more, those that gave the look its signal."""
    if look.signal not in _OF_ARMS or len(look.protocol.arms) < 3:
        return []
    if look.signal == Signal.DROP:
        return look.conclusion.drops
    named = {each.arm for each in look.conclusion.fired if each.signal == look.signal}
    return [arm for arm in look.protocol.arms if arm in named]


def _only_clears_harm(look: Concluded) -> bool:
    return look.kind != "planned" and look.signal == Signal.CONTINUE


def headline(look: Concluded) -> str:
    if _only_clears_harm(look):
        return "No harm signal"
    if arms := arms_behind(look):
        return f"{_OF_ARMS[Signal(look.signal)]} {listed(arms)}"
    return capitalised(spoken(look.signal))


def advice(look: Concluded) -> str:
    if _only_clears_harm(look):
        met = "is met" if look.conclusion.reasons else "applies at this look"
        return f"No harm rule {met}. Success and futility are not judged here."
    if look.signal == Signal.DROP:
        arms = listed(arms_behind(look))
        return f"The advice is to drop {arms} and continue with the other arms."
    return _ADVICE.get(Signal(look.signal), f"The advice is to stop for {look.signal}.")
