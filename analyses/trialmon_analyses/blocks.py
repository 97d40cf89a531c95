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


class Strip(Part):
    """A named row of figures under the horizontal axis, such as the numbers at risk."""

    name: str
    x: list[float]
    labels: list[str]


class Chart(Part):
    kind: Literal["chart"] = "chart"
    title: str
    x: Axis
    y: Axis
    series: list[Series]
    bands: list[Band] = []
    marks: list[Mark] = []
    strips: list[Strip] = []
    note: str = ""
    #: The chart's numbers, for those who cannot see it or want to quote it.
    table: Table


class Span(Part):
    """An estimate with its interval."""

    value: float
    low: float
    high: float
    #: The same, as people should read it.
    label: str


class ForestRow(Part):
    name: str
    #: One for each of the forest's series. None leaves a gap.
    spans: list[Span | None]
    #: Whether it sums up the other rows.
    overall: bool = False


class Forest(Part):
    """Estimates with intervals, a row for each group. Some 30 rows stay readable."""

    kind: Literal["forest"] = "forest"
    title: str
    x: Axis
    #: The names of the estimates that each row has. The last is drawn boldest.
    series: list[str]
    rows: list[ForestRow]
    marks: list[Mark] = []
    #: The part of the axis to show, if not all. An interval that leaves it ends in an arrow.
    view: tuple[float, float] | None = None
    note: str = ""
    table: Table


class Zone(Part):
    name: str
    colour: Colour


class Pin(Part):
    name: str
    x: float
    y: float


class Map(Part):
    """A grid whose cells each belong to a named zone."""

    kind: Literal["map"] = "map"
    title: str
    x: Axis
    y: Axis
    #: The rising values of x and of y at the middles of the cells.
    columns: list[float]
    rows: list[float]
    zones: list[Zone]
    #: By row and then column, an index into the zones.
    cells: list[list[int]]
    pins: list[Pin] = []
    note: str = ""
    table: Table


Block = Annotated[Sentence | Table | Chart | Forest | Map, Field(discriminator="kind")]
