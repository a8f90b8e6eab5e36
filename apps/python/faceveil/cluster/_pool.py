"""Places a gallery's actors on nodes, and replaces those that die."""

import math
import threading
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray

from faceveil import Error, Refused, Settings, UsageError

from ._actors import KeyActor, Shard
from ._manifest import Manifest
from ._nodes import ATTEMPTS, Lost, Node, Survey, result_of

_KEY_ACTOR = -1  # its number among the shards'


@dataclass(frozen=True)
class KeyFile:
    path: Path
    passphrase_file: Path | None
    node: str | None  # or else the caller's


@dataclass(frozen=True)
class _Member:
    actor: Any
    node: Node
    gpus: float


def _connection() -> tuple[str, str] | None:
    """Actors end with the connection that started them."""
    if not ray.is_initialized():
        return None
    context = ray.get_runtime_context()
    return context.get_node_id(), context.get_job_id()


class ActorPool:
    """Ray's own restarts are not used: they wait for ever for a node that is gone."""

    def __init__(
        self, folder: Path, manifest: Manifest, key: KeyFile | None, gpus: bool, timeout: float
    ) -> None:
        self._folder, self._manifest, self._key = folder, manifest, key
        self._survey, self._timeout = Survey(gpus=gpus), timeout
        self._members: dict[int, _Member] = {}
        self._lost_on: dict[int, Node] = {}
        self._settings: Settings | None = None
        self._lock = threading.RLock()
        self._closed = False
        self._connection = _connection()

    @property
    def settings(self) -> Settings:
        assert self._settings
        return self._settings

    def open(self, new: Settings | None = None) -> None:
        """Starts everyone. With `new` the shards make their files, once the key has been tried."""
        if new:
            self._settings = new
            self._staff([_KEY_ACTOR] if self._key else [])
        self._staff(self._manifest.shards, new)
        self._staff([_KEY_ACTOR] if self._key else [])

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for number in list(self._members):
                self._dismiss(number)

    def require_key(self, doing: str) -> None:
        if not self._key:
            raise UsageError(f"{doing} needs the secret key: open the gallery with its file")

    def ask(
        self, method: str, arguments: Mapping[int, tuple[Any, ...]], *, key: bool = False
    ) -> dict[int, Any]:
        """Calls each of these shards, and returns every answer or raises, once all have ended."""
        answers: dict[int, Any] = {}
        for _ in range(ATTEMPTS):
            waiting = [shard for shard in arguments if shard not in answers]
            members = self._staff([*waiting, _KEY_ACTOR] if key else waiting)
            key_actor = members[_KEY_ACTOR].actor if key else None
            calls = {
                n: members[n].actor.call.remote(key_actor, method, *arguments[n]) for n in waiting
            }
            errors, losses = [], []
            for shard, call in calls.items():
                try:
                    answers[shard] = result_of(call)
                except Lost as loss:
                    losses.append(f"{self._describe(shard, members[shard].node)}: {loss}")
                except Exception as error:
                    errors.append(error)
            if losses:
                self._roll_call(members)
            if errors:
                raise errors[0]
            if not losses:
                return answers
        raise Error(f"gave up after {ATTEMPTS} attempts: {losses[0]}")

    def _roll_call(self, members: dict[int, _Member]) -> None:
        """A lost call does not say who died: the shard, or the key actor that it was asking."""
        for number, member in members.items():
            try:
                result_of(member.actor.__ray_ready__.remote())
            except Lost:
                with self._lock:
                    if self._members.get(number) is member:
                        self._dismiss(number)

    def _staff(self, numbers: Iterable[int], new: Settings | None = None) -> dict[int, _Member]:
        """Returns these members, and first starts any that are not running."""
        numbers = list(numbers)
        with self._lock:
            if self._closed or self._connection != _connection():
                raise UsageError(f"the gallery {self._folder} is closed")
            for _ in range(ATTEMPTS):
                absent = [number for number in numbers if number not in self._members]
                losses = self._start(absent, new) if absent else []
                if not losses:
                    return {number: self._members[number] for number in numbers}
        raise Error(f"gave up after {ATTEMPTS} attempts: {losses[0]}")

    def _start(self, numbers: list[int], new: Settings | None) -> list[str]:
        """Returns what was lost on the way. Only those that opened their files stay."""
        nodes, unproven, losses = self._survey.live_nodes(), set(numbers), []
        try:
            for number, opening in [(n, self._launch(n, nodes, new)) for n in numbers]:
                who = self._describe(number, self._members[number].node)
                try:
                    self._agree(result_of(opening, self._timeout))
                    unproven.remove(number)
                except Lost as loss:
                    losses.append(f"{who}: {loss}")
                except TimeoutError:
                    raise Error(
                        f"{who} did not start in {self._timeout:g} s; if other work holds that "
                        "node's GPUs, give gpus=False"
                    ) from None
                except Error as error:
                    raise type(error)(f"{who}: {error}") from None
        finally:
            for number in unproven & self._members.keys():
                self._dismiss(number)
        return losses

    def _agree(self, settings: Settings | None) -> None:
        self._settings = self._settings or settings
        if settings and settings.text != self.settings.text:
            raise Refused(
                "its key, encoding or thresholds are not the other shards'; finish changing them "
                "in every shard, and open the gallery again"
            )

    def _launch(self, number: int, nodes: list[Node], new: Settings | None) -> Any:
        node = min(
            self._candidates(number, nodes),
            key=lambda n: (n == self._lost_on.get(number), len(self._on(n)) / max(n.cpus, 1)),
        )
        shards = math.ceil(self._fair_share(node, nodes))
        keeps_key = self._key is not None and self._is_for_key(node)
        gpus = node.gpu_share(max(shards + keeps_key, 1))
        if sum(member.gpus for member in self._on(node)) + gpus > node.gpus + 1e-6:
            gpus = 0  # a dead node's shard, which would otherwise wait for a GPU for ever
        role: Any = ray.remote(KeyActor if number == _KEY_ACTOR else Shard)
        actor = role.options(**node.options(0, gpus)).remote()
        self._members[number] = _Member(actor, node, gpus)
        if number == _KEY_ACTOR:
            assert self._key
            return actor.open.remote(self._key.path, self._key.passphrase_file, self.settings)
        path = self._manifest.shard_path(self._folder, number)
        return actor.open.remote(path, max(node.cpus // max(shards, 1), 1), new)

    def _candidates(self, number: int, nodes: list[Node]) -> list[Node]:
        if number == _KEY_ACTOR:
            assert self._key
            name, found = self._key.node, [node for node in nodes if self._is_for_key(node)]
        elif self._manifest.homes:
            name = self._manifest.homes[number]
            found = [node for node in nodes if node.name == name]
        else:
            name, found = None, [node for node in nodes if node.cpus]
        if found:
            return found
        raise Error(
            f"{self._describe(number)} is on the node {name!r}, which is not in the cluster; "
            f"start it with 'ray start --labels faceveil={name}'"
            if name
            else f"{self._describe(number)} has no node to run on: none with a CPU is alive"
        )

    def _fair_share(self, node: Node, nodes: list[Node]) -> float:
        """How many shards this node should have."""
        if self._manifest.homes:
            return sum(home == node.name for home in self._manifest.homes)
        return len(self._manifest.shards) * node.cpus / max(sum(n.cpus for n in nodes), 1)

    def _is_for_key(self, node: Node) -> bool:
        if self._key and self._key.node:
            return node.name == self._key.node
        return node.id == ray.get_runtime_context().get_node_id()

    def _on(self, node: Node) -> list[_Member]:
        return [member for member in self._members.values() if member.node == node]

    def _dismiss(self, number: int) -> None:
        member = self._members.pop(number)
        self._lost_on[number] = member.node
        if self._connection == _connection():
            ray.kill(member.actor)

    def _describe(self, number: int, node: Node | None = None) -> str:
        who = "the key" if number == _KEY_ACTOR else f"shard {number}"
        return f"{who} of {self._folder}" + (f", on {node}" if node else "")
