"""What an analysis shows of a look: sentences, tables and charts, for any renderer."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

#: A number from -1 (bad for the arm) to 1 (good), or the name of a colour with a fixed meaning.
Colour = float | Literal["ink", "muted", "success", "futility", "harm"]


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Sentence(Part):
    kind: Literal["sentence"] = "sentence"
    text: str


class Table(Part):
    kind: Literal["table"] = "table"
    title: str
    header: list[str]
    rows: list[list[str]]


class Axis(Part):
    title: str
    #: `log10` values are logarithms already, and are labelled as powers of ten.
    scale: Literal["linear", "log", "log10", "probability", "date", "category"] = "linear"
    ticks: bool = True


class Series(Part):
    name: str
    x: list[float] | list[str]
    #: None leaves a gap.
    y: list[float | None]
    style: Literal["line", "path", "points", "step", "threshold", "area", "stack", "bars"] = "line"
    #: Without one, the renderer gives each name its own.
    colour: Colour | None = None
    #: What to show for each point in place of its number.
    labels: list[str] | None = None
    legend: bool = True


class Band(Part):
    """A named, shaded range of the vertical axis."""

    name: str
    low: float
    high: float
    colour: Colour


class Mark(Part):
    """A named vertical line."""

    name: str
    x: float


class Chart(Part):
    kind: Literal["chart"] = "chart"
    title: str
    x: Axis
    y: Axis
    series: list[Series]
    bands: list[Band] = []
    marks: list[Mark] = []
    note: str = ""
    #: The chart's numbers, for those who cannot see it or want to quote it.
    table: Table


Block = Annotated[Sentence | Table | Chart, Field(discriminator="kind")]
