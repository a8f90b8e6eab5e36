"""Encrypts a folder, with a task for each file.

A task writes a draft under a name that no other attempt has, and only the caller gives a draft its
final name. So a node that dies, or is taken for dead and goes on writing, cannot spoil a recording.
The caller also keeps the receipts, so any node may do any file.
"""

import os
import secrets
import shutil
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Unpack

import ray

from faceveil import Error, FolderRun, Partial, PublicKey, UsageError, inspect_video
from faceveil._core import _FolderTask, plan_encryption
from faceveil._disk import explained

from ._connection import ensure_connected
from ._files import locked
from ._nodes import ATTEMPTS, Lost, Node, Survey, result_of
from ._video_task import FileResult, VideoOptions, encrypt_file


def encrypt_folder(
    input: str | os.PathLike[str],
    output: str | os.PathLike[str],
    recipients: PublicKey | Sequence[PublicKey],
    *,
    overwrite: bool = False,
    threads: int = 2,
    gpus: bool = True,
    timeout: float = 120,
    report: Callable[[FileResult], object] | None = None,
    **options: Unpack[VideoOptions],
) -> list[FileResult]:
    """Encrypts every file under `input` into the same tree under `output`, or resumes that.

    Every node must see both folders at these paths. Each file takes `threads` of a node's CPUs, and
    a share of its GPUs. Returns a result for every file, in order of their names, and gives each to
    `report` as it comes: **a file that fails raises nothing**, so look at them. Once the cluster
    has had no node with a CPU for `timeout` seconds, the remaining files fail.
    """
    if unknown := options.keys() - VideoOptions.__annotations__.keys():
        raise UsageError(f"a folder takes no option {min(unknown)!r}")
    if threads < 1 or not timeout > 0:
        raise UsageError("threads and timeout must be more than 0")
    keys = [recipients] if isinstance(recipients, PublicKey) else list(recipients)
    if not keys or not all(isinstance(key, PublicKey) for key in keys):
        raise UsageError("recipients must be one faceveil.PublicKey or more")
    if model := options.get("model"):
        options["model"] = Path(model).absolute()
    source, target = Path(input).absolute(), Path(output).absolute()
    if not plan_encryption(source, target):
        raise Error(f"{source} has no files")

    results: dict[Path, FileResult] = {}
    with _drafts_in(target) as drafts:
        folder = FolderRun(source, target, keys, overwrite=overwrite, **options)
        files = folder.files
        work = (_begin(folder, file, recording, overwrite) for file, recording in files)
        with closing(_Run(drafts, keys, threads, Survey(gpus=gpus), timeout, options)) as run:
            for result in run.results(work):
                results[result.input] = result
                if report:
                    report(result)
    return [results[file] for file, _ in files]


def _begin(folder: FolderRun, file: Path, output: Path, overwrite: bool) -> "_Job | FileResult":
    try:
        task = folder._begin(file)
        if overwrite and os.path.lexists(output) and not _is_recording(output):
            raise Error(
                f"{file} would become {output}, which exists and is no recording; move that away"
            )
    except Error as error:
        return FileResult(file, output, "failed", error)
    return _Job(file, output, task) if task else FileResult(file, output, "skipped")


def _is_recording(path: Path) -> bool:
    try:
        return path.is_file() and inspect_video(path).frames > 0
    except Error as error:
        return isinstance(error, Partial)


@contextmanager
def _drafts_in(output: Path) -> Iterator[Path]:
    """A hidden folder for this run alone. Drafts that a killed run left go first."""
    drafts = output / ".faceveil-drafts"
    with explained(f"make {output}"):
        output.mkdir(parents=True, exist_ok=True)
    with locked(output / ".faceveil-lock", busy=f"another run is writing to {output}"):
        shutil.rmtree(drafts, ignore_errors=True)
        with explained(f"make {drafts}"):
            drafts.mkdir(exist_ok=True)
        try:
            yield drafts
        finally:
            shutil.rmtree(drafts, ignore_errors=True)


@dataclass
class _Job:
    input: Path
    output: Path
    task: _FolderTask
    attempts: int = 0


@dataclass(frozen=True)
class _Attempt:
    job: _Job
    node: Node
    draft: Path


@dataclass
class _Run:
    """Fills each node's CPUs itself, since what a task asks for depends on the node's GPUs."""

    drafts: Path
    recipients: list[PublicKey]
    threads: int
    survey: Survey
    timeout: float
    options: VideoOptions

    def __post_init__(self) -> None:
        self._task: Any = ray.remote(max_retries=0)(encrypt_file)
        self._queue: deque[_Job] = deque()
        self._running: dict[Any, _Attempt] = {}
        self._misuse: str | None = None
        self._last_work: float | None = None

    def results(self, work: Iterable[_Job | FileResult]) -> Iterator[FileResult]:
        """Takes the next file only when the last has a node, since taking one reads all of it."""
        for item in work:
            if isinstance(item, FileResult):
                yield item
                continue
            self._queue.append(item)
            while self._queue:
                yield from self._step(waits=False)
        while self._queue or self._running:
            yield from self._step(waits=True)

    def _step(self, *, waits: bool) -> Iterator[FileResult]:
        if self._last_work is None:
            ensure_connected()
            self._last_work = time.monotonic()
        self._fill_nodes()
        if self._running:
            for task in ray.wait(list(self._running), timeout=1 if waits or self._queue else 0)[0]:
                if result := self._collect(task):
                    yield result
            self._last_work = time.monotonic()
        elif time.monotonic() - self._last_work < self.timeout:
            time.sleep(min(1, self.timeout))
        else:
            job = self._queue.popleft()
            error = Error(f"{job.input}: the cluster has no node with a CPU; start one")
            yield FileResult(job.input, job.output, "failed", error, attempts=job.attempts)

    def close(self) -> None:
        for task in self._running:
            ray.cancel(task, force=True)

    def _fill_nodes(self) -> None:
        busy = Counter(attempt.node for attempt in self._running.values())
        nodes = self.survey.live_nodes()
        room = {node: max(node.cpus // self.threads, 1) for node in nodes if node.cpus}
        while self._queue and (free := [node for node in room if busy[node] < room[node]]):
            node = min(free, key=lambda node: busy[node] / room[node])
            busy[node] += 1
            job, cpus = self._queue.popleft(), min(self.threads, node.cpus)
            job.attempts += 1
            draft = self.drafts / f"{secrets.token_hex(8)}{job.output.suffix}"
            asked = node.options(cpus, node.gpu_share(room[node]))
            task = self._task.options(**asked).remote(
                job.input, draft, job.task.input_sha256, self.recipients, cpus, self.options
            )
            self._running[task] = _Attempt(job, node, draft)

    def _collect(self, task: Any) -> FileResult | None:
        """Returns nothing if the file goes back in the queue."""
        attempt = self._running.pop(task)
        job = attempt.job
        try:
            result: FileResult = result_of(task)
            result.warnings.extend(job.task.commit(attempt.draft, result.status == "complete"))
        except Lost as loss:
            if job.attempts < ATTEMPTS:
                self._queue.append(job)
                return None
            error = Error(f"{job.input}: gave up after {ATTEMPTS} attempts: {loss}")
            result = FileResult(job.input, job.output, "failed", error)
        except Error as error:
            if isinstance(error, UsageError):
                # Wrong usage that is worded the same for two files will be so for all.
                if str(error) == self._misuse:
                    raise
                self._misuse = str(error)
            result = FileResult(job.input, job.output, "failed", error)
        finally:
            with explained(f"remove {attempt.draft}"):
                attempt.draft.unlink(missing_ok=True)
        return replace(result, output=job.output, node=str(attempt.node), attempts=job.attempts)
