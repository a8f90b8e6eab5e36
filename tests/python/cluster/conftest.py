"""One Ray cluster on loopback for all these tests: a head with no CPUs, and the workers a and b."""

import contextlib
import os
import secrets
import shutil
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

# Far longer than anything takes. It ends a test that would otherwise hang.
PATIENCE = 120


def until(condition):
    """Waits for the condition's first true value."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "the wait did not end"
        time.sleep(0.01)
    return value


class Machines:
    """b claims a GPU. Ray only counts it, and an engine that finds none takes the CPU."""

    def __init__(self):
        import ray
        from ray.cluster_utils import Cluster

        self.ray, self.psutil = ray, pytest.importorskip("psutil")  # Ray brings it
        self.cluster, self.workers = Cluster(), {}

    def start(self):
        quick = {
            "health_check_initial_delay_ms": 0,
            "health_check_period_ms": 200,
            "health_check_timeout_ms": 20_000,  # a slow node is not a dead one
            "health_check_failure_threshold": 3,
            "memory_monitor_refresh_ms": 0,
            "enable_worker_prestart": False,
            "prestart_worker_first_driver": False,
        }
        self.head = self._add("head", num_cpus=0, no_monitor=True, _system_config=quick)
        self.address = self.cluster.address
        self.revive()

    def _add(self, name, **options):
        labels = {"faceveil": name}
        return self.cluster.add_node(labels=labels, include_log_monitor=False, **options)

    def revive(self):
        for name, gpus in [("a", 0), ("b", 1)]:
            if name not in self.workers:
                self.workers[name] = self._add(name, num_cpus=2, num_gpus=gpus)

    def await_free_gpu(self):
        until(lambda: self.ray.available_resources().get("GPU") == 1)

    def processes(self, name):
        """A node's raylet, and all that it has started."""
        node = self.head if name == "head" else self.workers[name]
        raylet = self.psutil.Process(node.all_processes["raylet"][0].process.pid)
        return [raylet, *raylet.children(recursive=True)]

    def holding(self, name, part):
        """The node's processes that have a file open with this in its path."""
        if os.geteuid() != 0:
            pytest.skip("only root sees the files of a process that forbids core dumps")
        found = []
        for process in self.processes(name):
            with contextlib.suppress(self.psutil.Error):
                if any(part in file.path for file in process.open_files()):
                    found.append(process)
        return found

    def key_actors(self):
        found = []
        for process in self.processes("head"):
            with contextlib.suppress(self.psutil.Error):
                if process.cmdline()[:1] and process.cmdline()[0].startswith("ray::KeyActor"):
                    found.append(process)
        return found

    def kill(self, name):
        """As a power cut would: no process of the node gets to say or save anything."""
        for process in self.processes(name):
            with contextlib.suppress(self.psutil.NoSuchProcess):
                process.kill()
        self.cluster.remove_node(self.workers.pop(name), allow_graceful=False)

    def stop(self):
        for name in list(self.workers):
            self.kill(name)
        if self.cluster.head_node:
            for process in self.processes("head")[1:]:
                with contextlib.suppress(self.psutil.NoSuchProcess):
                    process.kill()
        self.cluster.shutdown()


@pytest.fixture(scope="session")
def ray_folder():
    """Keeps Ray's files and its token out of the user's. A socket's path must be short."""
    pytest.importorskip("ray")
    folder = tempfile.mkdtemp(prefix="fv", dir="/tmp")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_TMPDIR", folder)
        patch.setenv("RAY_AUTH_TOKEN", secrets.token_hex(32))
        patch.setenv("OPENBLAS_NUM_THREADS", "1")
        if paths := os.environ.get("PYTHONPATH"):
            patch.setenv("PYTHONPATH", ":".join(map(os.path.abspath, paths.split(":"))))
        yield folder
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture(scope="session")
def running(ray_folder):
    from faceveil import cluster
    from faceveil.cluster._connection import loopback_only

    with loopback_only():
        machines = Machines()
        try:
            machines.start()
            cluster.connect(machines.address)
            yield machines
        finally:
            cluster.disconnect()
            machines.stop()


@pytest.fixture
def machines(running):
    """The cluster, with both workers alive."""
    running.revive()
    return running


@pytest.fixture
def wait():
    return until


@pytest.fixture
def background():
    """Starts a call on another thread, and returns a function that waits for its result."""
    pool = ThreadPoolExecutor()

    def start(function, *arguments, **options):
        future = pool.submit(function, *arguments, **options)
        return lambda: future.result(PATIENCE)

    yield start
    pool.shutdown(wait=False)
