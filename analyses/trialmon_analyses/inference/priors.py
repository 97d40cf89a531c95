"""Robust mixture priors, and how many participants a prior is worth."""

import math
from itertools import combinations
from typing import Literal

import numpy as np
from scipy.special import logsumexp

from .basics import Floats
from .normal_steps import legendre
from .rate import UNIFORM, BetaPrior
from .special import log_beta, log_rates


def robustified(prior: BetaPrior, weight: float, vague: BetaPrior = UNIFORM) -> BetaPrior:
    """The prior with `weight` moved to a vague one, which takes over if the data conflict."""
    if not 0 <= weight <= 1:
        raise ValueError("The weight of the vague part must lie between 0 and 1.")
    weights = [(1 - weight) * each for each in prior.weights]
    weights += [weight * each for each in vague.weights]
    return BetaPrior.mixture(prior.shapes + vague.shapes, weights)


def effective_sample_size(prior: BetaPrior, method: Literal["elir", "moment"] = "elir") -> float:
    """a + b for one beta. A mixture with a shape below 1 has no ELIR, and gives NaN."""
    if method not in ("elir", "moment"):
        raise ValueError(f'The method is "elir" or "moment", not {method!r}.')
    shapes = np.array([shapes for shapes, _ in prior.in_use])
    if np.all(shapes == shapes[0]):
        return float(shapes[0].sum())
    if method == "moment":
        rate = prior.updated(0, 0)
        return float(rate.mean() * (1 - rate.mean()) / rate.sd() ** 2 - 1)
    if shapes.min() < 1:
        return math.nan
    return _elir(shapes[:, 0], shapes[:, 1], np.array([weight for _, weight in prior.in_use]))


def _elir(a: Floats, b: Floats, weights: Floats) -> float:
    """The prior mean of -(log density)'' over one outcome's Fisher information.

    That is the components' own, less the variance between their scores.
    """
    log_odds, widths = _nodes(a, b)
    log_p, log_q = log_rates(log_odds)
    logs = np.outer(a, log_p) + np.outer(b, log_q) + (np.log(weights) - log_beta(a, b))[:, None]
    divisor = logsumexp(logs, axis=0) + log_p + log_q
    between = 0.0
    for i, j in combinations(range(len(a)), 2):
        gap = (a[i] - a[j]) * np.exp(log_q) - (b[i] - b[j]) * np.exp(log_p)
        between += widths @ (np.exp(logs[i] + logs[j] - divisor) * gap**2)
    return float(weights @ (b * (a > 1) + a * (b > 1)) - between)


def _nodes(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """Log odds, fine about each component and reaching far for shapes just over 1."""
    about = np.log(a / b) + np.outer(np.arange(-12, 12.5, 0.5), np.sqrt(1 / a + 1 / b))
    far = 2.0 ** np.arange(0, 24, 0.5)
    edges = np.unique(np.concatenate([about.ravel(), far, -far]))
    nodes, weights = legendre(12)
    spans = np.diff(edges)[:, None]
    return (edges[:-1, None] + spans * nodes).ravel(), (spans * weights).ravel()
