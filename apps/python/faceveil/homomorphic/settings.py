"""What the three roles agree on. None of it is secret."""

import dataclasses
import functools
import hashlib
import math
import numbers
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from faceveil import Error, UsageError
from faceveil._core import _require_few_matches, _require_strangers

from . import envelope, seal
from .calibration import SampleProfile, StrangerCurve, squared_distances
from .cipher import CKKS_DECIMALS
from .encoding import Encoding, unit_rows
from .keys import PublicKey

_FEWEST_ROWS = 4
_IDS_COMPARED = 128  # of an enrolment, with each other


def checked_threshold(value: object) -> float | None:
    """As one of Python's own numbers, which JSON takes."""
    if value is None:
        return None
    if not isinstance(value, numbers.Real) or not 0 <= float(value) < math.inf:
        raise UsageError(f"a threshold is a squared distance of 0 or more, not {value!r}")
    return int(value) if isinstance(value, numbers.Integral) else float(value)


class Settings:
    """The public key, the encoding and the thresholds, with the arguments of `faceveil.Settings`.

    Scores and thresholds are squared Euclidean distances: under CKKS of rows scaled to length 1,
    and under BFV of their values cut into the levels 0 to 3.
    """

    def __init__(
        self,
        key: PublicKey,
        *,
        calibrate: ArrayLike | None = None,
        labels: Sequence[str] | None = None,
        dim: int | None = None,
        threshold: float | None = None,
        identify_threshold: float | None = None,
        fmr: float = 1e-4,
        fpir: float = 0.01,
    ) -> None:
        if not isinstance(key, PublicKey):
            raise UsageError("the settings take the public_key of a faceveil.homomorphic.SecretKey")
        if not (0 < fmr < 1 and 0 < fpir < 1):
            raise UsageError("fmr and fpir must lie between 0 and 1")
        self.key = key
        self._rates = float(fmr), float(fpir)
        self._given = checked_threshold(threshold), checked_threshold(identify_threshold)
        self._curve: StrangerCurve | None = None
        self._profile = SampleProfile()

        sample = None if calibrate is None else unit_rows(calibrate, dim)
        if sample is not None:
            dim = sample.shape[1]
        elif dim is None or labels is not None:
            raise UsageError("give a sample to calibrate on, or else dim and no labels")
        if not isinstance(dim, numbers.Integral) or not 2 <= int(dim) <= seal.MAX_DIM:
            raise UsageError(f"a row must have 2 to {seal.MAX_DIM} values, not {dim!r}")
        if calibrate is None or sample is None:
            self._encoding = Encoding.centred(key.scheme, int(dim))
        elif len(sample) < _FEWEST_ROWS:
            raise Error(f"{len(sample)} rows are too few to calibrate on; give hundreds of people")
        else:
            self._encoding = Encoding.fitted(key.scheme, sample)
            self._curve = StrangerCurve.measure(key.scheme, sample, labels)
            self._profile = SampleProfile.measure(calibrate)

    @property
    def dim(self) -> int:
        return self._encoding.dim

    @functools.cached_property
    def fingerprint(self) -> str:
        """Of the key and the encoding: templates compare only if theirs are the same."""
        cuts = self._encoding.cuts
        named = f"fv homomorphic settings {self.key.fingerprint} {self.dim}\0".encode()
        values = b"" if cuts is None else cuts.astype("<f8").tobytes()
        return hashlib.sha256(named + values).hexdigest()[:16]

    def encode(self, rows: ArrayLike) -> NDArray[Any]:
        """The vectors that would be encrypted, in the clear."""
        return self._encoding.encode(rows)

    def check(self, rows: ArrayLike, ids: Sequence[str] | None = None) -> None:
        """Raises Error for rows that a gallery would refuse, as `faceveil.Settings.check` does."""
        table = unit_rows(rows, self.dim)
        self._profile.require_fit(rows, self._encoding.cuts)
        if ids is None or len(ids) != len(table) or not self.expects_strangers():
            return
        some = range(0, len(table), len(table) // _IDS_COMPARED + 1)
        vectors = self.encode(table[list({ids[row]: row for row in some}.values())])
        pairs = np.triu_indices(len(vectors), 1)
        distances, whose = squared_distances(vectors)[pairs].round(CKKS_DECIMALS), "these faces"
        if self._given[0] is not None:
            alike = distances[distances <= self._given[0]]
            if len(set(alike)) > 1:  # or else they are copies of one row
                _require_few_matches(len(alike), len(distances), whose)
        elif curve := self._curve:
            median, rare = curve.distance(0.5), curve.distance(0.01)
            _require_strangers(distances.tolist(), median, rare, curve.people, whose)

    def expects_strangers(self) -> bool:
        """Whether different ids must not match: a calibrated gallery's own threshold waives it."""
        if self._given[0] is None:
            return self._curve is not None
        return self._profile.centre is None and self._curve is None

    def verify_threshold(self) -> float | None:
        return self._calibrated(self._rates[0]) if self._given[0] is None else self._given[0]

    def identify_threshold(self, templates: int) -> float | None:
        """Tightens as the gallery grows, and unless it is given is never looser than verify's."""
        if self._given[1] is not None:
            return self._given[1]
        each = -math.expm1(math.log1p(-self._rates[1]) / max(templates, 1))
        limits = self._calibrated(each), self.verify_threshold()
        return min((limit for limit in limits if limit is not None), default=None)

    def _calibrated(self, rate: float) -> float | None:
        if self._curve is None:
            return None
        distance = self._curve.distance(rate)
        if self.key.scheme == "bfv":
            return max(math.ceil(distance) - 1, 0)
        return max(round(distance, CKKS_DECIMALS), 0.0)

    def __bytes__(self) -> bytes:
        cuts = self._encoding.cuts
        fields = {
            "dim": self.dim,
            "cuts": None if cuts is None else cuts.tolist(),
            "fmr": self._rates[0],
            "fpir": self._rates[1],
            "threshold": self._given[0],
            "identify_threshold": self._given[1],
            "curve": self._curve and dataclasses.asdict(self._curve),
            "profile": dataclasses.asdict(self._profile),
        }
        return envelope.pack("settings", fields, [bytes(self.key)])

    @classmethod
    def parse(cls, data: bytes, source: str = "the settings") -> Self:
        with envelope.unpack("settings", data, source) as (fields, (key,)):
            given = "dim", "fmr", "fpir", "threshold", "identify_threshold"
            self = cls(PublicKey.parse(key, source), **{name: fields[name] for name in given})
            if self.key.scheme == "bfv":
                cuts = np.array(fields["cuts"], float).reshape(3, self.dim)
                self._encoding = Encoding(self.dim, cuts)
            if curve := fields["curve"]:
                self._curve = StrangerCurve(curve["rates"], curve["distances"])
            if profile := fields.get("profile"):
                self._profile = SampleProfile(profile["centre"], profile["length"])
            elif curve and self._encoding.cuts is not None:  # the medians are near the mean
                self._profile = SampleProfile(self._encoding.cuts[1].tolist())
            return self
