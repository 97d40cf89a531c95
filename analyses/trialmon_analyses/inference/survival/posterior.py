"""What the posteriors of this package share."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from ..basics import Counts, Flags, Floats
from ..distribution import Distribution


class Posterior(Distribution):
    """Where it is improper, for want of any exposure, its probabilities and quantiles are NaN."""

    @property
    @abstractmethod
    def proper(self) -> Flags: ...

    @property
    def shape(self) -> tuple[int, ...]:
        return self.proper.shape

    def quantile(self, p: Floats | Sequence[float] | float) -> Floats:
        self._require_one("A quantile")
        return super().quantile(p) if self.proper.all() else np.full(np.shape(p), np.nan)

    def _entries(self, x: Floats | float) -> tuple[Counts, Floats, tuple[int, ...]]:
        """With x broadcast against the batch: each place in the flat batch, each x, their shape."""
        places = np.arange(self.proper.size).reshape(self.shape)
        places, values = np.broadcast_arrays(places, np.asarray(x, float))
        return places.ravel(), values.ravel(), values.shape
