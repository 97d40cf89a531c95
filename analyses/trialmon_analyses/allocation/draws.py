"""Keyed draws: unforeseeable without the trial's secret, and repeatable with it."""

import hmac
from typing import Any

import numpy as np

from ..inference import Counts, Floats

SECRET_BYTES = 32
#: Crockford's alphabet, which has no I, L, O or U to misread.
_LETTERS = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
_HALF_CODE = 20  # bits
_ROUNDS = 10


def _keyed(secret: bytes, purpose: str, number: int, bits: int) -> int:
    if len(secret) < SECRET_BYTES:
        raise ValueError(f"A trial's secret has at least {SECRET_BYTES} bytes.")
    digest = hmac.digest(secret, f"{purpose}:{number}".encode(), "sha256")
    return int.from_bytes(digest[:8]) >> (64 - bits)


def keyed_draw(secret: bytes, purpose: str, number: int) -> float:
    """A uniform number from 0 up to, but never at, 1."""
    return _keyed(secret, purpose, number, 53) / (1 << 53)


def pick(probabilities: Floats, draw: Any) -> Counts:
    """The arm in whose stretch of the unit interval a draw falls. Batched, arms first."""
    ends = np.cumsum(probabilities, axis=0)
    # Scaled, so that rounding cannot leave a sliver for a last arm that has no chance.
    point = draw * ends[-1]
    return np.asarray(sum((point >= end for end in ends[:-1]), np.zeros(point.shape, np.int64)))


def kit_code(secret: bytes, number: int) -> str:
    """A code such as 7K3M-9QDA for an assignment. The arm plays no part in it.

    It is a keyed permutation of the number (a Feistel network), so no two are alike.
    """
    left, right = divmod(number, 1 << _HALF_CODE)
    for turn in range(_ROUNDS):
        left, right = right, left ^ _keyed(secret, f"kit{turn}", right, _HALF_CODE)
    return "-".join(
        "".join(_LETTERS[half >> shift & 31] for shift in range(0, _HALF_CODE, 5))
        for half in (left, right)
    )
