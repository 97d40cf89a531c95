"""The limits, each with the figure that the code holds it to."""

from annotated_types import MaxLen
from pydantic import BaseModel

from trialmon.access import identity, passwords, second_factor, signing_in
from trialmon.access.throttle import Limit
from trialmon.alerts import webhooks
from trialmon.api import calls, door, idempotency, tokens
from trialmon.committee import reviewing
from trialmon.editor import editing
from trialmon.editor import tasks as editor_tasks
from trialmon.imports import actions as uploading
from trialmon.imports import working
from trialmon.trials import history, membership
from trialmon.workbench import views as workbench
from trialmon_analyses import settings, text
from trialmon_analyses.design import calibration, evaluation, exact
from trialmon_analyses.design.simulation import plan
from trialmon_analyses.inference import dirichlet, sequential_prior, spending
from trialmon_analyses.monitoring import reading
from trialmon_analyses.monitoring.endpoints import categorical
from trialmon_analyses.monitoring.protocol import Protocol, Rule, columns, looks
from trialmon_analyses.tables import bundle, cells, formats, unpacking
from trialmon_analyses.workbench import pasted
from trialmon_plugins import centres, randomisation_test

from .markdown import table


def _longest(model: type[BaseModel], key: str) -> int:
    [most] = [each for each in model.model_fields[key].metadata if isinstance(each, MaxLen)]
    return most.max_length


def _megabytes(size: int) -> str:
    return f"{size / 1e6:,g} MB"


def _tries(*limits: Limit) -> str:
    return ", and ".join(f"{each.most} in {each.minutes:,} minutes" for each in limits)


LIMITS: dict[str, dict[str, int | str]] = {
    "protocol": {
        "Participants": settings.MAX_PARTICIPANTS,
        "Looks": looks.MAX_LOOKS,
        **{
            key.capitalize(): _longest(Protocol, key)
            for key in ("arms", "endpoints", "analyses", "rules", "scenarios")
        },
        "Conditions in a rule": _longest(Rule, "when"),
        "Categories of an endpoint": categorical.MAX_CATEGORIES,
        "Subgroup columns": columns.MAX_GROUPINGS,
        "The file, in bytes": reading.MAX_PROTOCOL_BYTES,
        "Boxes in the editor, past which it offers only the text": editing.MOST_BOXES,
    },
    "plugins": {
        "Groups, for `centres`": centres.MOST_GROUPS,
        "Arms, for `partitions`": dirichlet.MAX_GROUPS,
        "Participants, for `randomisation_test`": randomisation_test.MOST_PARTICIPANTS,
        "Looks, for `spending`": spending.MAX_LOOKS,
        "Outcomes, under the sequential Jeffreys prior": sequential_prior.MAX_SIZE,
    },
    "designs": {
        "Tables of counts in one exact pass, a forecast's work included": exact.MAX_WORK,
        "Tables of counts at one look": exact.MAX_TABLES,
        "Rows of a decision table": evaluation.MAX_TABLE_ROWS,
        "The size that calibration tries, or twice the protocol's if more": calibration.MAX_SIZE,
        "Simulated trials": plan.MAX_TRIALS,
        "A simulation's work, as estimated for one core": f"{plan.MAX_SECONDS / 60:g} minutes",
        "The editor's own error rates": f"{editor_tasks.SECONDS} seconds",
    },
    "files": {
        "A data file": _megabytes(text.MAX_FILE_BYTES),
        "The same, unpacked": _megabytes(formats.MAX_UNPACKED_BYTES),
        **{f"{what.capitalize()} in a sheet": most for what, most in formats.LIMITS.items()},
        "Reading an Excel, SAS, Stata or SPSS file": (
            f"{formats.MAX_SECONDS} seconds and {_megabytes(unpacking.MAX_MEMORY_BYTES)}"
        ),
        "Characters in an id or a site's name": cells.MAX_LABEL_LENGTH,
        "Problems listed for one upload": working.PROBLEMS_KEPT,
        "A member's files that are not stored yet; older ones are dropped": uploading.MOST_WAITING,
        "A bundle, unpacked": _megabytes(bundle.MAX_UNPACKED_BYTES),
        "A file of minutes": f"{reviewing.MAX_MINUTES_MB} MB",
        "Characters in a reason": history.MAX_REASON,
        "Characters in a review's comment": reviewing.MAX_TEXT,
        "Values in a Workbench field": pasted.MAX_VALUES,
        "A Workbench page's inputs": _megabytes(workbench.MAX_BODY_BYTES),
    },
    "api": {
        "Calls a minute, by one account with all its tokens": door.CALLS_A_MINUTE,
        "A JSON body": _megabytes(door.MAX_JSON_BYTES),
        "Items in a page of a list": calls.MOST_PER_PAGE,
        "An idempotency key's life": f"{idempotency.KEPT.days} days",
        "An account's tokens": tokens.MOST_TOKENS,
        "A member's webhooks in a trial": webhooks.MOST_WEBHOOKS,
    },
    "tries": {
        "Failed sign-ins to an email address, with an account or not": _tries(
            signing_in.TO_AN_ACCOUNT
        ),
        "Failed sign-ins from a client's address, or its /64 in IPv6": _tries(
            signing_in.FROM_AN_ADDRESS
        ),
        "Failed sign-ins from an account's known browsers, in place of those two": _tries(
            signing_in.FROM_A_KNOWN_BROWSER
        ),
        "An account's wrong passwords, once signed in": _tries(identity.WRONG_PASSWORDS),
        "An account's wrong codes": _tries(*second_factor.WRONG_CODES),
        "Password links asked for from a client's address": _tries(passwords.FROM_AN_ADDRESS),
        "Password links to an email address; more are dropped silently": _tries(
            passwords.TO_A_MAILBOX
        ),
        "Invitations sent again to one person": _tries(membership.INVITATIONS),
    },
}


def limits(group: str) -> str:
    rows = [
        [what, f"{most:,}" if isinstance(most, int) else most]
        for what, most in LIMITS[group].items()
    ]
    return table(["What", "At most"], rows)
