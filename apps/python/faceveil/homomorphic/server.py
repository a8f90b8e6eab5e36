"""The role that keeps the gallery."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeAlias

from faceveil import Error, Match, Matches, Refused, UnknownId, UsageError
from faceveil._core import _require_few_matches
from faceveil._ids import canonical_ids

from . import envelope, files
from .cipher import Comparer, load_fresh
from .messages import Question, Request, Verdict, parse_answer
from .store import Store

Ask: TypeAlias = Callable[[bytes], bytes]
Progress: TypeAlias = Callable[[int, int], object]
_Ranking: TypeAlias = list[tuple[str, Verdict]]

BATCH = 128  # distances in a question, of about 50 kB each
_COHORT = 8  # other ids, on which a probe is tried before the first is accepted


class GalleryServer:
    """Stores a `Client`'s ciphertexts and computes encrypted distances. It has no secret key.

    `ask` takes a question to `KeyHolder.answer`, by any transport, and returns the answer.
    """

    def __init__(self, path: files.PathLike, ask: Ask | None = None) -> None:
        self._store = Store(path)
        self.settings = self._store.settings
        self.ask = ask
        self._cohort_passed = 2  # so few would show nothing

    def ids(self) -> dict[str, int]:
        """With their numbers of templates, in the order of their UTF-8 bytes."""
        return self._store.ids()

    def size(self) -> tuple[int, int]:
        """The numbers of ids and of templates."""
        ids = self.ids()
        return len(ids), sum(ids.values())

    def enroll(
        self, templates: Iterable[bytes], ids: Sequence[str], *, progress: Progress | None = None
    ) -> None:
        """Adds all the templates, or none."""
        self._store.add(self._paired(templates, canonical_ids(ids, new=True), progress))

    def remove(self, ids: Sequence[str]) -> int:
        """Erases the ids and counts their templates. If one is unknown, none is erased."""
        return self._store.remove(canonical_ids(ids))

    def verify(
        self,
        probes: Iterable[bytes],
        ids: Sequence[str],
        *,
        threshold: float | None = None,
        scores: bool = False,
        progress: Progress | None = None,
    ) -> Matches:
        """One result for each probe, against the best template of the id that it claims."""
        request = Request.checked(None, 1, threshold, scores)
        self._judge(request, [])  # a refusal comes before the work
        results = Matches()
        for row, (id, probe) in enumerate(self._paired(probes, canonical_ids(ids), progress)):
            rankings = list(self._rankings(probe, request, id))
            if not rankings:
                raise UnknownId(f"row {row}: its id, {id!r}, is not enrolled")
            _, best = rankings[-1]
            found = [Match(row, id, verdict.match, verdict.score) for _, verdict in best]
            results.append(found[0] if found else Match(row, id, False))
            if results[-1]:
                self._check_cohort(probe, id)
        return results

    def identify(
        self,
        probes: Iterable[bytes],
        *,
        top: int = 1,
        threshold: float | None = None,
        scores: bool = False,
        progress: Progress | None = None,
    ) -> Matches:
        """For each probe the ids that match, nearest first, or else one result with no id.

        With `scores`, the nearest ids whether they match or not. A tie goes to the id whose UTF-8
        bytes come first. `progress` counts comparisons.
        """
        templates = self.size()[1]
        request = Request.checked(templates, top, threshold, scores)
        self._judge(request, [])
        opened = list(self._opened(probes))
        results = Matches()
        for row, probe in enumerate(opened):
            best: _Ranking = []
            for compared, best in self._rankings(probe, request):  # noqa: B007
                if progress:
                    progress(row * templates + compared, len(opened) * templates)
            found = [Match(row, id, verdict.match, verdict.score) for id, verdict in best]
            if best and best[0][1].match:
                self._check_cohort(probe, best[0][0])
            results += found or [Match(row, None, False)]
        return results

    @functools.cached_property
    def _comparer(self) -> Comparer:
        return Comparer(self.settings.key)

    def _check_cohort(self, probe: bytes, accepted: str) -> None:
        """Rows that came one at a time were never compared with each other, and may all match."""
        if self._cohort_passed == _COHORT or not self.settings.expects_strangers():
            return
        others = [id for id in self.ids() if id != accepted]
        cohort = others[:: max(len(others) // _COHORT, 1)][:_COHORT]
        if len(cohort) <= self._cohort_passed:
            return
        request = Request.checked(None, 1, None, False)
        matches = sum(len(list(self._rankings(probe, request, id))[-1][1]) for id in cohort)
        _require_few_matches(matches, len(cohort), "the enrolled faces")
        self._cohort_passed = len(cohort)

    def _rankings(
        self, probe: bytes, request: Request, id: str | None = None
    ) -> Iterator[tuple[int, _Ranking]]:
        """After each batch, how many templates were compared and the best ids so far.

        Each batch's winners enter the next one, still encrypted, so no distance is needed here.
        """
        compared = 0
        entries: list[tuple[str, bytes]] = []
        for batch in self._store.batches(BATCH, id):
            entries += [(owner, self._comparer.distance(probe, stored)) for owner, stored in batch]
            verdicts = self._judge(request, entries)
            entries = [entries[verdict.place] for verdict in verdicts]
            compared += len(batch)
            yield compared, [(owner, v) for (owner, _), v in zip(entries, verdicts, strict=True)]

    def _judge(self, request: Request, entries: list[tuple[str, bytes]]) -> list[Verdict]:
        if self.ask is None:
            raise UsageError("comparing faces needs the secret key, or its holder")
        # The order of code points is that of UTF-8's bytes.
        ranks = {id: rank for rank, id in enumerate(sorted({id for id, _ in entries}))}
        owners, distances = [ranks[id] for id, _ in entries], [data for _, data in entries]
        question = Question(self.settings.fingerprint, request, owners, distances)
        return parse_answer(self.ask(bytes(question)), question)

    def _opened(self, templates: Iterable[bytes]) -> Iterator[bytes]:
        for row, template in enumerate(templates):
            with envelope.unpack("template", template, f"row {row}") as (fields, (ciphertext,)):
                if fields["settings"] != self.settings.fingerprint:
                    raise Refused(f"row {row} was encrypted for another key or encoding")
            try:
                load_fresh(self.settings.key.scheme, ciphertext)
            except Refused as error:
                raise Refused(f"row {row}: {error}") from error
            yield ciphertext

    def _paired(
        self, templates: Iterable[bytes], ids: list[str], progress: Progress | None
    ) -> Iterator[tuple[str, bytes]]:
        rows = 0
        for rows, ciphertext in enumerate(self._opened(templates), 1):
            if rows > len(ids):
                raise Error(f"there are more rows than the {len(ids)} ids")
            yield ids[rows - 1], ciphertext
            if progress:
                progress(rows, len(ids))
        if rows < len(ids):
            raise Error(f"there are {rows} rows, but {len(ids)} ids")
