"""`trialmon design`: boundaries and operating characteristics. No database, no Django."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from trialmon_analyses import design
from trialmon_analyses.design import Calibration, Evaluation, calibrate
from trialmon_analyses.monitoring import Block, Protocol, read_protocol
from trialmon_analyses.problems import Refusal

from .files import read


def run(arguments: Namespace) -> int:
    source, protocol = read(arguments.protocol, lambda data: (data, read_protocol(data)))
    others = {str(path): read(path, read_protocol) for path in arguments.compare}
    calibration = _calibration(protocol, arguments)
    if calibration:
        option = (arguments.steady and calibration.steady) or calibration.first
        text = option.applied_to(source)
        protocol = read_protocol(text)
        if arguments.write:
            _write(arguments.write, text)

    def evaluated(each: Protocol) -> tuple[Protocol, Evaluation]:
        if arguments.tables and not arguments.json:  # tables owe nothing to simulation
            from trialmon_analyses.design.simulation.plan import LEAST_TRIALS

            return each, design.evaluate_exactly(each, trials=LEAST_TRIALS)
        return each, design.evaluate(each, estimation=arguments.estimation, **_how(arguments))

    _, evaluation = evaluated(protocol)
    compared = {name: evaluated(each) for name, each in others.items()}
    if arguments.json:
        answer = evaluation.model_dump(mode="json", exclude={"to_simulate"})
        if calibration:
            answer["calibration"] = calibration.model_dump(mode="json")
        if compared:
            answer["compared"] = {
                name: each.model_dump(mode="json", exclude={"to_simulate"})
                for name, (_, each) in compared.items()
            }
        print(json.dumps(answer))
        return 0

    from .terminal import heading, show  # programs need not wait for it to load

    def parts() -> Iterator[Block | str]:
        yield heading(protocol.title, "=")
        if calibration:
            yield from design.calibration_blocks(protocol, calibration)
            yield heading(f"The design with a threshold of {option.threshold}, {_end(protocol)}")
        if compared:
            own = str(arguments.protocol) + " (calibrated)" * bool(calibration)
            yield from design.comparison_blocks({own: (protocol, evaluation), **compared})
        else:
            yield from (design.decision_tables if arguments.tables else design.design_blocks)(
                protocol, evaluation
            )

    show(parts())
    return 0


def _end(protocol: Protocol) -> str:
    return f"ending {protocol.looks.when(protocol.looks.planned[-1])}"


def _how(arguments: Namespace) -> dict[str, Any]:
    given = {name: getattr(arguments, name) for name in ("engine", "trials", "seed")}
    return {name: value for name, value in given.items() if value is not None}


def _calibration(protocol: Protocol, arguments: Namespace) -> Calibration | None:
    if arguments.false_positives is None and arguments.power is None:
        for name in ("write", "steady", "scenario", "metric", "control_rates"):
            if getattr(arguments, name):
                raise Refusal(f"--{name.replace('_', '-')} needs --false-positives or --power.")
        return None
    if arguments.write and arguments.write.exists():
        raise Refusal(f"{arguments.write} exists already. Name a new file.")

    def progress(done: float, doing: str) -> None:
        if sys.stderr.isatty():
            print(f"\r\x1b[K{doing if done < 1 else ''}", end="", file=sys.stderr, flush=True)

    low, high = arguments.control_rates or (0.0, 1.0)
    return calibrate(
        protocol,
        false_positives=arguments.false_positives,
        power=arguments.power,
        scenario=arguments.scenario,
        metric=arguments.metric,
        control_rates=(low, high),
        progress=progress,
        **_how(arguments),
    )


def _write(path: Path, text: str) -> None:
    try:
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise Refusal(f"{path} cannot be written: {error.strerror}.") from None
