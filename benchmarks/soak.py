"""A soak on loopback, on PostgreSQL and Redis, while workers are killed. Data are simulated."""

import argparse
import json
import random
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import psutil
from tabulate import tabulate

from tests.installation import Installation, kill
from tests.services import Postgres, Redis, family, until

from ._soak_clients import CLIENTS_A_TEAM, Client
from ._soak_seed import planned_looks

PAGE_BUDGET_SECONDS = 0.3
MEMORY_SAMPLES = 10
#: The longest wait for the workers to catch up, before the clients start and after they stop.
SETTLING_SECONDS = 600
UNSETTLED = """
SELECT 'a batch was not reviewed' FROM looks_watch JOIN trials_trial ON trials_trial.id = trial_id
    WHERE batch < batches
UNION ALL SELECT 'a look did not finish' FROM looks_look WHERE finished_at IS NULL
UNION ALL SELECT 'an email was not sent' FROM alerts_email WHERE due_at IS NOT NULL
"""


def _within(kind: type, least: float, most: float, text: str) -> float:
    with suppress(ValueError):
        if least <= kind(text) <= most:
            return kind(text)
    raise argparse.ArgumentTypeError(f"give a number from {least:,} to {most:,}")


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.soak", description=__doc__)
    for name, default, least, most, meaning in [
        ("trials", 200, 1, 2000, "how many"),
        ("participants", 200_000, 10, 2_000_000, "in all, at the start"),
        ("clients", 16, 1, 64, "how many"),
        ("seconds", 300, 1, 3600, "for which the clients run"),
        ("think", 2.0, 0, 10, "a client's mean pause between requests, in seconds"),
        ("kill-every", 15.0, 1, 3600, "mean seconds between kills"),
        ("web-processes", 2, 1, 8, "how many"),
    ]:
        number = partial(_within, type(default), least, most)
        parser.add_argument(
            f"--{name}", type=number, default=default, help=f"{meaning} ({default})"
        )
    options = parser.parse_args()
    options.size = options.participants // options.trials
    options.teams = -(-options.clients // CLIENTS_A_TEAM)
    if options.size < 10 or options.trials < options.teams:
        parser.error("give at least 10 participants a trial, and a trial for every two clients")
    return options


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def _settle(site: Installation) -> list[str]:
    with suppress(TimeoutError):
        until(lambda: time.sleep(1) or not site.sql(UNSETTLED), "the workers", SETTLING_SECONDS)
    return site.sql(UNSETTLED)


def _queues(site: Installation) -> list[str]:
    return [name for name in site.parts if name not in {"web", "sweeper"}]


def _kill_a_worker(site: Installation, chance: random.Random) -> str:
    queue, whole = chance.choice(_queues(site)), chance.random() < 0.5
    # Below the command, which is left to start them again: Celery's process, then its pool.
    processes = site.processes(queue)[1:]
    kill(processes if whole or len(processes) < 2 else [chance.choice(processes[1:])])
    return f"{queue}, {'all' if whole else 'one'}"


def _megabytes(processes: list[psutil.Process]) -> float:
    """Pages that processes share are counted once."""
    total = 0
    for each in processes:
        with suppress(psutil.NoSuchProcess, psutil.AccessDenied):
            total += each.memory_full_info().pss
    return total / 1e6


def _watch_memory(pids: dict[str, int], seconds: float) -> list[list[object]]:
    start, rows = time.monotonic(), []
    for due in np.linspace(0, seconds, MEMORY_SAMPLES + 1):
        time.sleep(max(0, start + due - time.monotonic()))
        rows.append([due, *(_megabytes(family(pid)) or None for pid in pids.values())])
    return rows


def _kill_at_random(site: Installation, end: float, every: float) -> Counter[str]:
    chance, kills = random.Random(0), Counter[str]()
    while time.monotonic() + (pause := every * chance.uniform(0.5, 1.5)) < end:
        time.sleep(pause)
        kills[_kill_a_worker(site, chance)] += 1
    return kills


def _losses(site: Installation, clients: list[Client], trial: int, size: int) -> Iterator[str]:
    def pairs(columns: str, table: str) -> list[tuple]:
        query = f"SELECT json_build_array({columns}) FROM {table} WHERE trial_id = {trial}"
        return [tuple(each) for each in site.sql(query)]

    told = {name: value for each in clients for name, value in each.acknowledged[trial].items()}
    people, outcomes = (
        pairs("participant, key", "ledger_enrolment"),
        pairs("key, value", "ledger_outcome"),
    )
    keys, values = dict(people), dict(outcomes)
    for name, value in told.items():
        if name not in keys:
            yield "an acknowledged enrolment is missing"
        elif values.get(keys[name]) != value:
            yield "an outcome is not as it was acknowledged"
    known = size + sum(value is not None for value in told.values())
    if (len(people), len(outcomes)) != (size + len(told), known):
        yield "a trial has more or fewer rows than were acknowledged"
    due = [(each,) for each in planned_looks(size) if each <= known]
    if sorted(pairs("known", "looks_look")) != due:
        yield "a trial's looks are not exactly those that were due"


def _faulty_looks(site: Installation) -> list[str]:
    return site.sql("""
        WITH told AS (
            SELECT path, count(*) AS times FROM alerts_alert
            JOIN trials_member ON trials_member.id = member_id
            WHERE role = 'statistician' GROUP BY path)
        SELECT 'a look has no alert, or several' FROM looks_look AS look
            JOIN trials_trial AS trial ON trial.id = trial_id
            LEFT JOIN told ON path = format('/trials/%s/looks/%s/', trial.public_id, look.public_id)
            WHERE times IS DISTINCT FROM 1
        UNION ALL SELECT 'an analysis failed' FROM looks_work WHERE finding ->> 'failure' != ''
        UNION ALL SELECT 'a design failed' FROM planning_run WHERE state = 'failed'
    """)


def _errors_logged(site: Installation) -> Iterator[str]:
    """A worker logs each kill, so of its log only what a kill cannot cause is counted."""
    for name in site.parts:
        log = site.log(name)
        yield from [f"{name} logged a deadlock"] * log.count("DeadlockDetected")
        if name not in _queues(site):
            yield from [f"{name} logged an error"] * log.count(" ERROR ")


def _latencies(clients: list[Client]) -> tuple[str, float]:
    seconds = defaultdict(list)
    for client in clients:
        for name, each in client.seconds.items():
            seconds[name] += each
            seconds[f"{name.split(':')[0]}: all"] += each
    rows = [
        [name, len(each), *1000 * np.percentile(each, [50, 95, 100])]
        for name, each in sorted(seconds.items())
    ]
    table = tabulate(rows, ["request", "count", "50%, ms", "95%, ms", "most, ms"], floatfmt=".0f")
    return table, np.percentile(seconds["Page: all"], 95)


def _prepare(site: Installation, options: argparse.Namespace) -> list[Client]:
    _say(f"Storing {options.trials:,} trials of {options.size:,} participants...")
    sizes = options.trials, options.size, options.teams
    teams, queues = json.loads(site.run(*sizes, module="benchmarks._soak_seed"))
    for queue in queues:
        site.start(queue, "worker", "--queues", queue)
    site.start("sweeper", "sweep")
    site.start_web(f"--processes={options.web_processes}")
    _say("Holding their first looks...")
    assert not _settle(site), "The workers did not catch up."
    site.sql("ANALYZE")
    for trial in (each for team in teams for each in team["trials"]):
        first = f"SELECT public_id FROM looks_look WHERE trial_id = {trial['number']}"
        [trial["look"]] = site.sql(first)
    clients = [Client(site.url, n, teams[n // CLIENTS_A_TEAM]) for n in range(options.clients)]
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(Client.sign_in, clients))
    return clients


def soak(site: Installation, services: dict[str, int], options: argparse.Namespace) -> bool:
    clients = _prepare(site, options)
    pids = {name: part.pid for name, part in site.parts.items()} | services
    _say(f"Soaking for {options.seconds} s...")
    [first_look] = site.sql("SELECT max(id) + 1 FROM looks_look")
    end = time.monotonic() + options.seconds
    with ThreadPoolExecutor(len(clients) + 2) as threads:
        memory = threads.submit(_watch_memory, pids, options.seconds)
        kills = threads.submit(_kill_at_random, site, end, options.kill_every)
        list(threads.map(lambda each: each.run(end, options.think), clients))

    _say("Checking...")
    problems = Counter(_settle(site)) + sum((each.errors for each in clients), Counter())
    for trial in site.sql("SELECT id FROM trials_trial"):
        problems.update(_losses(site, clients, trial, options.size))
    problems.update([*_faulty_looks(site), *_errors_logged(site)])
    try:
        site.run("verify")
    except AssertionError as failure:
        problems[f"trialmon verify failed:\n{failure}"] += 1

    table, slow = _latencies(clients)
    sent = sum(len(each) for client in clients for each in client.seconds.values())
    waits = site.sql(
        "SELECT extract(epoch FROM finished_at - started_at)::float FROM looks_look"
        f" WHERE id >= {first_look} AND finished_at IS NOT NULL"
    )
    [again] = site.sql("SELECT count(*) FROM looks_work WHERE attempts > 1")
    print(
        f"{options.trials:,} trials of {options.size:,} participants; {options.clients} clients who"
        f" think for {options.think:g} s on average; {options.seconds} s on {psutil.cpu_count()}"
        f" cores.\n{sent:,} requests, {sent / options.seconds:.1f} a second.\n\n{table}\n"
    )
    print(tabulate(memory.result(), ["MB at second", *pids], floatfmt=".0f", missingval="?"))
    killed = kills.result()
    print(f"\n{killed.total()} kills {dict(killed)}. Analyses that were taken up again: {again}.")
    if waits:
        median, high, most = np.percentile(waits, [50, 95, 100])
        print(f"{len(waits):,} looks, from start to finish:", end=" ")
        print(f"{median:.2f} s at 50%, {high:.2f} s at 95%, {most:.2f} s at most.")
    verdict = "met" if slow < PAGE_BUDGET_SECONDS else "NOT MET"
    print(f"Pages at 95%: {1000 * slow:.0f} ms; under {1000 * PAGE_BUDGET_SECONDS:g}: {verdict}.")
    for problem, times in problems.items():
        print(f"FAULT, {times:,} times: {problem}")
    if not problems:
        print("No error and no loss. Each due look ended once, and trialmon verify passes.")
    return not problems


def main() -> int:
    options = _options()
    if not (Postgres.initdb and Redis.program):
        sys.exit("The soak needs PostgreSQL and redis-server to be installed.")
    with (
        tempfile.TemporaryDirectory() as folder,
        Postgres(durable=True) as postgres,
        Redis() as redis,
        Installation(Path(folder), DATABASE_URL=postgres.url(), REDIS_URL=redis.url) as site,
    ):
        if soak(site, {"PostgreSQL": postgres.pid, "Redis": redis.process.pid}, options):
            return 0
        for name in site.parts:
            _say(f"--- The end of the log of {name}\n{site.log(name)[-3000:]}")
    return 1


if __name__ == "__main__":
    sys.exit(main())
