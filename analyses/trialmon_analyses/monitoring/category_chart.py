"""An ordered outcome's categories, as a stacked bar for each arm."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..blocks import Axis, Chart, Series, Table
from ..phrasing import capitalised, spoken
from .endpoints import Categorical


def category_chart(name: str, endpoint: Categorical, totals: Mapping[str, Any]) -> Chart:
    """`totals` are by arm, and each has some outcomes."""
    categories = [capitalised(spoken(each)) for each in endpoint.categories]
    favours = np.linspace(-1, 1, len(categories)) * (-1 if endpoint.better == "lower" else 1)

    def shown(arm: str, position: int) -> str:
        count = int(totals[arm].counts[position])
        return f"{count:,} ({count / totals[arm].known:.0%})"

    return Chart(
        title=f"{capitalised(spoken(name))} by arm",
        x=Axis(title="", scale="category"),
        y=Axis(title="Share of outcomes", scale="probability"),
        # A stack of one point is a bar, where one of several would be an area.
        series=[
            Series(
                name=category,
                x=[arm],
                y=[float(own.counts[position] / own.known)],
                style="stack",
                colour=None if endpoint.better == "neither" else float(favours[position]),
                labels=[shown(arm, position)],
                legend=index == 0,
            )
            for position, category in enumerate(categories)
            for index, (arm, own) in enumerate(totals.items())
        ],
        note=endpoint.describe_lost() * any(own.lost for own in totals.values()),
        table=Table(
            title="Outcomes in each category",
            header=["Category", *totals],
            rows=[
                [category, *(shown(arm, position) for arm in totals)]
                for position, category in enumerate(categories)
            ],
        ),
    )
