"""An outside plugin that gives the observed share, or misbehaves on exactly seven outcomes."""

import os

import numpy as np

from trialmon_analyses.monitoring import Analysis, Estimate, Metric, Sentence


class Wayward(Analysis):
    title = "Observed share"

    fault: str = ""

    def describe(self, question):
        return "the observed share."

    def declares(self, question):
        return [Metric("share", "probability", "the observed share")]

    def metrics(self, context):
        arm = context.totals[0]
        fault = self.fault if np.all(arm.known == 7) else ""
        while fault == "hang":
            pass
        if fault == "raise":
            raise ZeroDivisionError("no luck")
        if fault == "crash":
            os._exit(1)
        if fault == "silent":
            return {}
        value = {"nan": np.nan, "impossible": 1.5}.get(fault, arm.events / np.maximum(arm.known, 1))
        return {"share": Estimate(value)}

    def explain(self, context, metrics):
        if self.fault == "explain":
            raise ValueError("lost for words")
        yield Sentence(text=f"The share is {float(metrics['share'].value):.2f}.")
