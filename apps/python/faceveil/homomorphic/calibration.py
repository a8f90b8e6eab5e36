"""What a sample shows: where its rows lie, and how near strangers come to each other."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from faceveil import Error
from faceveil._core import _length_if_random, _require_fit

from .encoding import Encoding, unit_rows

_MOST_ROWS = 3000  # of each half; more are thinned evenly
_FEWEST_PAIRS = 100
_ERRORS_TO_MEASURE = 30  # fix a rate to about 30%
_HIGHEST_START = 0.05  # of the rates, however few the pairs
_POINTS = 64


def squared_distances(rows: NDArray[Any]) -> NDArray[np.float64]:
    """Between every two."""
    vectors = rows.astype(float)
    squares = (vectors**2).sum(axis=1)
    distances: NDArray[np.float64] = squares[:, None] + squares - 2 * vectors @ vectors.T
    return distances


@dataclass(frozen=True)
class SampleProfile:
    """What later rows must be like."""

    centre: list[float] | None = None  # the mean of the sample's rows at length 1
    length: float | None = None  # of those rows, if they look like random numbers

    @classmethod
    def measure(cls, sample: ArrayLike) -> Self:
        return cls(unit_rows(sample).mean(axis=0).tolist(), _length_if_random(sample))

    def require_fit(self, rows: ArrayLike, cuts: NDArray[np.float64] | None) -> None:
        if self.centre is None:
            return
        quartiles = [] if cuts is None else (cuts - self.centre).T.ravel().tolist()
        judged = unit_rows(rows) if self.length is None else rows
        _require_fit(judged, self.centre, quartiles, self.length)


@dataclass(frozen=True)
class StrangerCurve:
    """The share `rates[i]` of strangers' pairs is nearer than `distances[i]`."""

    rates: list[float]
    distances: list[float]

    @classmethod
    def measure(
        cls, scheme: str, sample: NDArray[np.float64], labels: Sequence[str] | None
    ) -> Self | None:
        """None if the sample has too few people."""
        if labels is not None and len(labels) != len(sample):
            raise Error(f"the sample has {len(sample)} rows, but there are {len(labels)} labels")
        names = np.arange(len(sample)) if labels is None else np.asarray(labels)
        people = np.unique(names, return_inverse=True)[1]
        if people.max() == 0:
            return None
        # Cuts flatter the rows that they were fitted on, so each half takes those of the other.
        parts = []
        for half in people % 2 == 0, people % 2 == 1:
            rows = np.flatnonzero(half)[:: math.ceil(half.sum() / _MOST_ROWS)]
            vectors = Encoding.fitted(scheme, sample[~half]).encode(sample[rows])
            parts.append(squared_distances(vectors)[people[rows, None] < people[rows]])
        strangers = np.concatenate(parts)
        if len(strangers) < _FEWEST_PAIRS:
            return None
        rates = np.geomspace(min(_ERRORS_TO_MEASURE / len(strangers), _HIGHEST_START), 0.5, _POINTS)
        return cls(rates.tolist(), np.quantile(strangers, rates).tolist())

    @property
    def people(self) -> float:
        """About how many it was measured on: n people make n * n / 4 pairs."""
        known = self.rates[0] < _HIGHEST_START
        return 2 * math.sqrt(_ERRORS_TO_MEASURE / self.rates[0] if known else _FEWEST_PAIRS)

    def distance(self, rate: float) -> float:
        """Below the measured rates, the curve goes on as over its last factor of ten."""
        logs, wanted = np.log10(self.rates), math.log10(rate)
        if wanted >= logs[0]:
            return float(np.interp(wanted, logs, self.distances))
        slope = np.interp(logs[0] + 1, logs, self.distances) - self.distances[0]
        return float(self.distances[0] + slope * (wanted - logs[0]))
