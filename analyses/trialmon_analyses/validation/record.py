"""The record of one self-test: what ran it, when, and what came of it."""

import math
import platform
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

from ..allocation import ALLOCATORS
from ..blocks import Table
from ..monitoring.contract import ANALYSES
from ..registry import installed
from .comparing import STANDARD_ERRORS, Figure, Result
from .reference import COLLECTIONS

METHOD = (
    "Each reference gives inputs and one or more figures. A figure agrees if the computed value is"
    " within its tolerance of the expected one. For a simulated figure the tolerance is"
    f" {STANDARD_ERRORS} standard errors of the difference. The tables show each reference's figure"
    " that uses most of its tolerance; trialmon selftest --json lists every figure."
)
SCOPE = (
    "This tests the statistical calculations on this installation. It does not test the server, the"
    " database, access control, the reading of your files or the suitability of a protocol."
    " Plugins from other distributions are listed, and not tested."
)


def _versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("NumPy", "SciPy", "pydantic")}
    return {"trialmon": version("trialmon"), "Python": platform.python_version(), **libraries}


def _plugins() -> list[dict[str, str]]:
    return [
        {"name": each.name, "kind": kind, "release": f"{each.dist.name} {each.dist.version}"}
        for kind, registry in (("analysis", ANALYSES), ("allocator", ALLOCATORS))
        for each in sorted(installed().select(group=registry.group), key=lambda each: each.name)
        if each.dist
    ]


def _verdict(agrees: bool) -> str:
    return "agrees" if agrees else "MISMATCH"


def _cells(figure: Figure) -> list[str]:
    return [f"{figure.expected:.12g}", f"{figure.computed:.12g}", f"{figure.tolerance:.2g}"]


@dataclass(frozen=True)
class Record:
    results: list[Result]
    at: datetime = field(default_factory=lambda: datetime.now(UTC))
    versions: dict[str, str] = field(default_factory=_versions)
    plugins: list[dict[str, str]] = field(default_factory=_plugins)
    machine: str = field(default_factory=platform.node)
    platform: str = field(default_factory=platform.platform)

    @property
    def passed(self) -> bool:
        return all(each.agrees for each in self.results)

    @property
    def verdict(self) -> str:
        return "passed" if self.passed else "failed"

    @property
    def conclusion(self) -> str:
        count, figures = len(self.results), sum(len(each.figures) for each in self.results)
        if self.passed:
            return f"All {figures:,} figures of the {count} references agree."
        wrong = sum(not each.agrees for each in self.results)
        return f"A mismatch in {wrong} of the {count} references. Do not rely on this installation."

    def _of(self, collection: str) -> list[Result]:
        return [each for each in self.results if each.reference.collection == collection]

    def summary(self) -> Table:
        rows = []
        for collection, title in COLLECTIONS.items():
            results = self._of(collection)
            figures, wrong = (
                sum(len(x.figures) for x in results),
                sum(not x.agrees for x in results),
            )
            rows.append([title, str(len(results)), f"{figures:,}", str(wrong)])
        header = ["Collection", "References", "Figures", "Mismatches"]
        return Table(title="What was computed", header=header, rows=rows)

    def mismatches(self) -> Iterator[Table]:
        rows = [
            [f"{each.reference.name} {figure.name}".strip(), *_cells(figure)]
            for each in self.results
            for figure in each.figures
            if not figure.agrees
        ]
        if rows:
            header = ["Figure", "Expected", "Computed", "Tolerance"]
            yield Table(title="Figures that do not agree", header=header, rows=rows)
        if rows := [[each.reference.name, each.failure] for each in self.results if each.failure]:
            yield Table(title="Not computed", header=["Reference", "Why"], rows=rows)

    def table(self, collection: str) -> Table:
        def row(result: Result) -> list[str]:
            name, cells = result.reference.name, ["", "none", ""]
            if figures := result.figures:
                worst = max(figures, key=lambda each: each.strain)
                name += f": {worst.name} (1 of {len(figures)} figures)" * (len(figures) > 1)
                cells = _cells(worst)
            return [f"{name}\n{result.reference.source}", *cells, _verdict(result.agrees)]

        header = ["Reference and source", "Expected", "Computed", "Tolerance", "Verdict"]
        return Table(title="", header=header, rows=list(map(row, self._of(collection))))

    def plugin_table(self) -> Table:
        names: dict[tuple[str, str], list[str]] = {}
        for each in self.plugins:
            names.setdefault((each["release"], each["kind"]), []).append(each["name"])
        rows = [[*key, ", ".join(each)] for key, each in names.items()]
        return Table(title="", header=["Release", "Kind", "Plugins"], rows=rows)

    def as_json(self) -> dict[str, Any]:
        def figure(each: Figure) -> dict[str, Any]:
            numbers = {
                key: value if math.isfinite(value) else None
                for key, value in asdict(each).items()
                if key != "name"
            }
            return {"name": each.name, **numbers, "agrees": each.agrees}

        return {
            "passed": self.passed,
            "at": self.at.isoformat(timespec="seconds"),
            "machine": self.machine,
            "platform": self.platform,
            "versions": self.versions,
            "plugins": self.plugins,
            "references": [
                {
                    "name": each.reference.name,
                    "collection": each.reference.collection,
                    "source": each.reference.source,
                    "agrees": each.agrees,
                    "failure": each.failure,
                    "figures": list(map(figure, each.figures)),
                }
                for each in self.results
            ],
        }
