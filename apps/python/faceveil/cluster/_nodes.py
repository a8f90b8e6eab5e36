"""The cluster's nodes, what work asks of one, and how its failures come back."""

import logging
import math
import time
from dataclasses import dataclass
from typing import Any

import ray
from ray._private.state import available_resources_per_node
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from faceveil import Engine
from faceveil._core import _forbid_core_dumps

# Work that has lost its process this often is given up: it may be what kills them.
ATTEMPTS = 4


@dataclass(frozen=True)
class Node:
    id: str
    host: str
    name: str | None  # from `ray start --labels faceveil=NAME`
    cpus: int
    gpus: int

    def __str__(self) -> str:
        return self.name or self.host

    def gpu_share(self, users: int) -> float:
        """What each of so many can ask for, and all fit. A share cannot span two GPUs."""
        if not self.gpus:
            return 0
        return math.floor(10_000 / math.ceil(users / self.gpus)) / 10_000  # Ray's resolution

    def options(self, cpus: int, gpus: float) -> dict[str, Any]:
        """Ray's options for work that runs here, and fails rather than waits if the node dies."""
        here = NodeAffinitySchedulingStrategy(self.id, soft=False)
        return {"num_cpus": cpus, "num_gpus": gpus, "scheduling_strategy": here}


class Survey:
    """The nodes as one gallery or one run sees them.

    A node's GPUs are those that were free when it was first seen. Another gallery keeps its own for
    as long as it is open, so to ask for those could be to wait for ever.
    """

    def __init__(self, *, gpus: bool) -> None:
        self._wants_gpus = gpus
        self._seen: dict[str, Node] = {}

    def live_nodes(self) -> list[Node]:
        nodes = ray.nodes()  # type: ignore[no-untyped-call]
        alive = {node["NodeID"]: node for node in nodes if node["Alive"]}
        for id in alive.keys() - self._seen.keys():
            host, resources = alive[id]["NodeManagerHostname"], alive[id]["Resources"]
            gpus = _free_gpus(id, host, int(resources.get("GPU", 0))) if self._wants_gpus else 0
            name = alive[id]["Labels"].get("faceveil")
            self._seen[id] = Node(id, host, name, int(resources.get("CPU", 0)), gpus)
        return [self._seen[id] for id in alive]


def _free_gpus(node: str, host: str, total: int) -> int:
    free = 0
    for _ in range(5 if total else 0):  # what has just been released shows a little late
        available = available_resources_per_node()  # type: ignore[no-untyped-call]
        if (free := int(available.get(node, {}).get("GPU", 0))) == total:
            break
        time.sleep(0.1)
    if free < total:
        logging.getLogger("faceveil").warning(
            "other work holds %d of the %d GPUs of %s, so they are not used",
            total - free,
            total,
            host,
        )
    return free


def worker_engine(threads: int) -> Engine:
    """For a task or an actor: it uses a GPU only if Ray gave it one."""
    _forbid_core_dumps()  # a dump would hold keys and faces
    return Engine("auto" if ray.get_gpu_ids() else "simd", threads=threads)


class Lost(Exception):
    """The process or the node went away, so the work may or may not have been done."""


def result_of(work: "ray.ObjectRef[Any]", timeout: float | None = None) -> Any:
    """Returns what the work did, or raises what it did, or Lost or TimeoutError."""
    try:
        return ray.get(work, timeout=timeout)
    except TimeoutError:
        raise
    except RayError as error:
        cause = error.cause if isinstance(error, RayTaskError) else error
        if isinstance(cause, RayError):
            raise Lost(str(cause).strip().partition("\n")[0]) from error
        raise cause from None
