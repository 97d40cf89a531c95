"""The colours of charts. Blue against orange stays apart for colour-blind readers."""

import numpy as np

from trialmon_analyses.blocks import Colour

NAMED = {
    "ink": "#1c2733",
    "muted": "#7b8794",
    "success": "#14694d",
    "futility": "#8a5a00",
    "harm": "#ad2a1f",
}
#: For series that differ in name only, such as arms.
DISTINCT = ["#1f5f8b", "#7b8794", "#d9822b", "#6b4c9a", "#2a9d8f", "#b5446e", "#8c6d1f", "#56b4e9"]
_BAD, _NEUTRAL, _GOOD = (214, 118, 52), (200, 207, 214), (31, 104, 158)


def rgb(colour: Colour) -> str:
    if isinstance(colour, str):
        return NAMED[colour]
    channels = (
        np.interp(colour, [-1, 0, 1], each) for each in zip(_BAD, _NEUTRAL, _GOOD, strict=True)
    )
    return "#" + "".join(f"{round(each):02x}" for each in channels)
