from decimal import Decimal
from typing import Any

from django import forms

from trialmon_analyses.design.simulation.plan import LEAST_TRIALS, MAX_TRIALS
from trialmon_analyses.monitoring import Protocol

MOST_COMPARED = 4


class EvaluationForm(forms.Form):
    engine = forms.ChoiceField(
        choices=[
            ("auto", "Automatic"),
            ("exact", "Exact only"),
            ("simulation", "Simulation"),
        ],
        help_text="Automatic is exact wherever it can be.",
    )
    trials = forms.IntegerField(
        label="Trials to simulate", min_value=LEAST_TRIALS, max_value=MAX_TRIALS
    )
    seed = forms.IntegerField(min_value=0, max_value=2**32 - 1)


class Percentage(forms.DecimalField):
    """Typed as a percentage, and cleaned to a probability."""

    def __init__(self, label: str, least: str, most: str, **options: Any) -> None:
        options |= {"min_value": Decimal(least), "max_value": Decimal(most)}
        super().__init__(label=f"{label}, %", **options)

    def clean(self, value: Any) -> float | None:
        percent = super().clean(value)
        return None if percent is None else float(percent / 100)


class CalibrationForm(forms.Form):
    seen = forms.IntegerField(widget=forms.HiddenInput)
    false_positives = Percentage(
        "False positives",
        "0.2",
        "50",
        initial="2.5",
        error_messages={"min_value": "This is in percent, from 0.2: for 0.025, enter 2.5."},
    )
    power = Percentage(
        "Power", "1", "99.9", required=False, help_text="Leave it empty to keep the size."
    )
    lowest = Percentage("Lowest rate on the control", "0", "100", required=False, initial="0")
    highest = Percentage("Highest rate on the control", "0", "100", required=False, initial="100")

    def __init__(self, *args: Any, protocol: Protocol, **options: Any) -> None:
        super().__init__(*args, **options)
        if hoped := [name for name, each in protocol.scenarios.items() if not each.null]:
            self.fields["scenario"] = forms.ChoiceField(
                label="Scenario for the power",
                choices=list(zip(hoped, hoped, strict=True)),
                required=False,
            )
        rules = [rule for rule in protocol.rules if rule.signal == "success"]
        metrics = dict.fromkeys(each.metric for rule in rules for each in rule.when)
        if len(metrics) > 1:
            choices = [("", "The last success rule's first"), *zip(metrics, metrics, strict=True)]
            self.fields["metric"] = forms.ChoiceField(
                label="Threshold to move", choices=choices, required=False
            )
        if len(protocol.arms) != 2:
            del self.fields["lowest"], self.fields["highest"]

    @staticmethod
    def as_typed(asked: dict[str, Any]) -> dict[str, Any]:
        """A stored calibration's options, as this form's initial values."""
        ends = dict(zip(("lowest", "highest"), asked["control_rates"], strict=True))
        chances = {name: asked[name] for name in ("false_positives", "power")} | ends
        typed = {name: f"{100 * each:g}" for name, each in chances.items() if each is not None}
        return typed | {name: asked[name] for name in ("scenario", "metric")}

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        low, high = given.pop("lowest", None) or 0.0, given.pop("highest", None)
        high = 1.0 if high is None else high
        if low > high:
            raise forms.ValidationError("The control's lowest rate is above its highest.")
        named = {name: given.get(name) or None for name in ("scenario", "metric")}
        return given | named | {"control_rates": (low, high)}


class ComparisonForm(forms.Form):
    design = forms.MultipleChoiceField(
        label=f"Choose up to {MOST_COMPARED} designs",
        widget=forms.CheckboxSelectMultiple,
        error_messages={"invalid_choice": "Choose among these designs."},
    )

    def __init__(self, *args: Any, names: dict[str, str], **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields["design"].choices = list(names.items())  # type: ignore[attr-defined]

    def clean_design(self) -> list[str]:
        chosen = list(dict.fromkeys(self.cleaned_data["design"]))
        if len(chosen) > MOST_COMPARED:
            raise forms.ValidationError(f"Only {MOST_COMPARED} designs fit side by side.")
        return chosen
