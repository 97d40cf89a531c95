"""Generated calls, valid and not, find no server error and no answer that the schema denies.

TRIALMON_FUZZ_EXAMPLES makes the search longer, and gives it another seed.
"""

import os
import random
from collections import Counter

import pytest
import schemathesis
from django.core.cache import cache
from django.core.wsgi import get_wsgi_application
from django.db import connection
from hypothesis import HealthCheck, Phase, given, seed, settings
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

from tests.protocols import as_csv, one_arm
from tests.server.caller import Caller, ok
from tests.server.cast import SITE, Cast
from tests.server.sites import URN, trial_of
from trialmon.api import door
from trialmon.trials.membership import add_member

EXAMPLES = int(os.environ.get("TRIALMON_FUZZ_EXAMPLES", "8"))
CHECKS = [not_a_server_error, status_code_conformance, response_schema_conformance]
#: Put in now and then, so that calls get past the first check.
REAL = {
    "participant": "P1",
    "arm": "zorblat",
    "endpoint": "response",
    "values": {"outcome": "no"},
    "answers": {},
    "date": "2020-02-01",
    "totals": [{"arm": "treated", "counts": {"yes": 3, "no": 20}}],
    "protocol": one_arm(),
    "file": b"participant,arm,response\nP1,quenmid,0",
    "columns": "",
    "term": "rash",
    "eligible": True,
    "reason": "Why",
}
MORE = """
[endpoints.harmed]
type = "binary"
better = "lower"
from_log = "any"
"""


@pytest.fixture
def schema(monkeypatch):
    monkeypatch.setattr(door, "CALLS_A_MINUTE", 10**9)
    # Or each call would close the connection, and so end the test's transaction.
    monkeypatch.setattr(connection, "close_if_unusable_or_obsolete", lambda: None)
    yield schemathesis.openapi.from_wsgi("/api/v1/openapi.json", get_wsgi_application())
    cache.clear()


def test_no_call_gives_a_server_error(workers, schema):
    people, totals = (
        trial_of(URN, looks="at = [4, 100]", more=MORE),
        Cast.of(one_arm(trial='entry = "totals"')),
    )
    rows = [(f"P{n}", ["zorblat", "quenmid"][n % 2], 1, SITE) for n in range(5)]
    people.upload(as_csv(rows, "participant,arm,response,site"))
    totals.upload(b"date,yes,no\n2020-01-01,6,5")
    workers()
    roles = ["statistician", "site", "committee", "sponsor", "pharmacist", "data_manager"]
    add_member(member=people.member(), email="manager@example.org", role="data_manager")
    callers = [
        (cast, Caller(cast, role))
        for cast, role in [*((people, r) for r in roles), (totals, roles[0])]
    ]
    keys = {
        cast.trial_id: {"trial_id": cast.trial.public_id, "look_id": cast.looks[0].public_id}
        for cast in (people, totals)
    }
    for cast, data in [(people, REAL["file"]), (totals, b"date,yes,no\n2020-01-01,7,4")]:
        keys[cast.trial_id]["upload_id"] = ok(Caller(cast).send_file(data))["id"]
    chance, statuses = random.Random(EXAMPLES), Counter()

    def attempt(case):
        if isinstance(case.body, dict) and chance.random() < 0.6:
            case.body |= {k: v for k, v in REAL.items() if k in case.body and chance.random() < 0.8}
        aimed = chance.random() < 0.9
        for cast, caller in callers:
            if aimed and case.path_parameters:
                own = keys[cast.trial_id]
                case.path_parameters = {name: str(own[name]) for name in case.path_parameters}
            response = case.call(headers={"Authorization": f"Bearer {caller.secret}"})
            case.validate_response(response, checks=CHECKS)
            statuses[response.status_code] += 1

    bounded = settings(
        max_examples=EXAMPLES,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    for operation in (each.ok() for each in schema.get_all_operations()):
        cases = operation.as_strategy() | operation.as_strategy(GenerationMode.NEGATIVE)
        seed(EXAMPLES)(bounded(given(cases)(lambda case: attempt(case))))()
    workers()
    print(statuses)
    assert min(statuses[each] for each in (200, 403, 404, 422)) > 20
