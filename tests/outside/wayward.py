"""An outside plugin that gives the observed share, or misbehaves on exactly seven outcomes."""

import ctypes
import os

import numpy as np
from gate import pass_through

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
        while fault == "hang in C":
            ctypes.PyDLL(None).pause()  # keeps Python's lock, so that no other thread runs
        if fault == "wait":
            pass_through("plugin")
        if fault == "segfault":
            ctypes.string_at(0)
        if fault == "greed":
            np.empty(3 * 2**30, np.uint8)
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
