"""Folders of videos on the cluster, from Python and from the command line."""

import fcntl
import ipaddress
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

import faceveil
from faceveil import Error, SecretKey, UsageError

pytest.importorskip("ray")
from faceveil import cluster
from faceveil.cluster import _folder, encrypt_folder
from faceveil.cluster.__main__ import main
from faceveil.cluster._connection import _reach
from faceveil.cluster._nodes import Survey

CLIP = Path(__file__).parents[3] / "samples" / "astronaut.mp4"
FRAMES = 90
QUICK = {"detector": "none", "conceal": [(100, 60, 64, 64)], "preset": "ultrafast"}
KEY = SecretKey.generate("mlkem768")


def archive(tmp_path, *names):
    for name in names:
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(CLIP, tmp_path / "in" / name)
    return tmp_path / "in", tmp_path / "out"


def files(folder):
    found = (str(file.relative_to(folder)) for file in folder.rglob("*") if file.is_file())
    return sorted(name for name in found if name != ".faceveil-lock")


def assert_whole(recording):
    summary = faceveil.verify_video(recording, KEY)
    assert (summary.frames, summary.frames_with_faces) == (FRAMES, FRAMES)


def cut(file):
    os.truncate(file, file.stat().st_size * 3 // 4)


def test_a_node_that_dies_in_mid_file_loses_no_video(machines, tmp_path, background, wait):
    names = ["0.mp4", "1.mp4", "2.mp4", "deep/er/3.mp4"]
    source, target = archive(tmp_path, *names)
    run = background(
        encrypt_folder, source, target, KEY.public_key, **QUICK | {"preset": "veryfast"}
    )
    wait(lambda: machines.holding("b", ".faceveil-drafts"))
    machines.kill("b")
    results = run()
    assert [result.status for result in results] == ["complete"] * 4
    assert {result.node for result in results if result.attempts > 1} == {"a"}
    assert files(target) == names
    for result in results:
        assert_whole(result.output)


def test_each_file_fails_alone_and_a_second_run_resumes(machines, tmp_path):
    names = ["clash", "clash.mp4", "foreign.mp4", "good.mp4", "short.mp4", "\udcff.mp4"]
    source, target = archive(tmp_path, *names)
    (source / "notes.txt").write_text("no video")
    remux = ["-c", "copy", "-movflags", "faststart", "-y", source / "short.mp4"]
    subprocess.run(["ffmpeg", "-v", "error", "-i", CLIP, *remux], check=True)
    cut(source / "short.mp4")
    (target / ".faceveil-drafts").mkdir(parents=True)
    (target / ".faceveil-drafts" / "left.mp4").write_text("by a run that was killed")
    (target / "foreign.mp4").write_text("someone's")

    def run(**options):
        reported = []
        results = encrypt_folder(
            source, target, KEY.public_key, report=reported.append, **QUICK, **options
        )
        assert sorted(reported, key=lambda result: os.fsencode(result.input)) == results
        return {result.input.name: result for result in results}

    first = run()
    assert {name: result.status for name, result in first.items()} == {
        "clash": "complete",
        "clash.mp4": "failed",
        "foreign.mp4": "failed",
        "good.mp4": "complete",
        "notes.txt": "failed",
        "short.mp4": "partial",
        "\udcff.mp4": "complete",
    }
    assert "notes.txt" in str(first["notes.txt"].error)
    assert first["short.mp4"].error.exit_code == 4
    assert {first[name].node for name in ("clash", "good.mp4")} == {"a", "b"}
    assert files(target) == names[1:]

    for name in ("notes.txt", "clash.mp4"):
        (source / name).unlink()
    cut(target / "good.mp4")
    first_card = (target / "clash.mp4").read_bytes()
    subprocess.run(
        ["ffmpeg", "-v", "error", "-i", CLIP, "-t", "1", "-f", "mp4", "-y", source / "clash"],
        check=True,
    )
    os.utime(source / "clash", (0, 0))
    second = run()
    assert [result.status for result in second.values()] == [
        "failed",
        "failed",
        "complete",
        "partial",
        "skipped",
    ]
    assert "no receipt shows" in str(second["clash"].error)
    assert_whole(target / "good.mp4")

    for name in ("good.mp4", "short.mp4", "\udcff.mp4"):
        (source / name).unlink()
    forced = run(overwrite=True)
    assert [result.status for result in forced.values()] == ["complete", "failed"]
    assert (target / "clash.older-1.mp4").read_bytes() == first_card
    assert any("clash.older-1.mp4" in warning for warning in forced["clash"].warnings)
    assert (target / "foreign.mp4").read_text() == "someone's"


def test_a_task_asks_for_a_gpu_where_there_is_one(machines, tmp_path, monkeypatch):
    machines.await_free_gpu()

    def report_gpus(source, draft, *_):
        import ray

        draft.touch()
        return cluster.FileResult(source, draft, "complete", faces=len(ray.get_gpu_ids()))

    monkeypatch.setattr(_folder, "encrypt_file", report_gpus)
    source, target = archive(tmp_path, "0.mp4", "1.mp4")
    results = encrypt_folder(source, target, KEY.public_key)
    assert {result.node: result.faces for result in results} == {"a": 0, "b": 1}


def test_a_worker_leaves_no_core_dump(machines):
    def dumpable():
        import ctypes

        from faceveil.cluster._nodes import worker_engine

        worker_engine(1)
        return ctypes.CDLL(None).prctl(3)  # PR_GET_DUMPABLE

    assert machines.ray.get(machines.ray.remote(dumpable).remote()) == 0


def test_a_node_that_sees_another_file_does_not_encrypt_it(tmp_path):
    with pytest.raises(Error, match="is another file on"):
        _folder.encrypt_file(CLIP, tmp_path / "draft.mp4", "0" * 64, [KEY.public_key], 1, QUICK)


def test_a_file_that_kills_every_worker_fails_alone(machines, tmp_path, monkeypatch):
    def die_on_poison(source, draft, *_):
        draft.touch()
        if source.name == "poison.mp4":
            os.kill(os.getpid(), signal.SIGKILL)
        return cluster.FileResult(source, draft, "complete")

    monkeypatch.setattr(_folder, "encrypt_file", die_on_poison)
    monkeypatch.setattr(_folder, "ATTEMPTS", 2)
    source, target = archive(tmp_path, "good.mp4", "poison.mp4")
    good, poison = encrypt_folder(source, target, KEY.public_key, gpus=False)
    assert (good.status, poison.status, poison.attempts) == ("complete", "failed", 2)
    assert files(target) == ["good.mp4"]


def test_with_no_worker_left_the_files_fail(machines, tmp_path, monkeypatch):
    head = [node for node in Survey(gpus=False).live_nodes() if node.name == "head"]
    monkeypatch.setattr(Survey, "live_nodes", lambda _: head)
    (result,) = encrypt_folder(*archive(tmp_path, "0.mp4"), KEY.public_key, timeout=0.01)
    assert result.status == "failed"
    assert "no node with a CPU" in str(result.error)


def test_what_no_file_could_survive_stops_the_run(machines, tmp_path):
    source, target = archive(tmp_path, "0.mp4", "1.mp4")
    with pytest.raises(UsageError, match="segment"):
        encrypt_folder(source, target, KEY.public_key, segment=2)
    with pytest.raises(UsageError, match="PublicKey"):
        encrypt_folder(source, target, [KEY])
    with pytest.raises(UsageError, match="another folder"):
        encrypt_folder(source, source, KEY.public_key)
    with pytest.raises(UsageError, match="sepia"):
        encrypt_folder(source, target, KEY.public_key, gpus=False, mask="sepia")
    with (target / ".faceveil-lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with pytest.raises(Error, match="another run"):
            encrypt_folder(source, target, KEY.public_key)
    assert files(target) == []


def test_an_input_is_never_replaced(machines, tmp_path):
    source, _ = archive(tmp_path, "in/0.mp4")
    faceveil.encrypt_video(CLIP, source / "0.mp4", KEY.public_key, **QUICK)
    before = (source / "0.mp4").read_bytes()
    (tmp_path / "0.mp4").write_text("in the way")
    results = encrypt_folder(source, tmp_path, KEY.public_key, overwrite=True, **QUICK)
    assert "which is an input" in str(results[1].error)
    assert (source / "0.mp4").read_bytes() == before


@pytest.fixture
def encrypt(tmp_path):
    """The start of a command line."""
    KEY.save(tmp_path / "k")
    return ["encrypt", f"{tmp_path}/in", "-r", f"{tmp_path}/k.pub", "-o", f"{tmp_path}/out"]


def test_the_command_prints_json_and_exits_as_the_worst_file(machines, tmp_path, encrypt, capsys):
    source, target = archive(tmp_path, "0.mp4")
    (source / "notes.txt").write_text("no video")
    options = ["--detector=none", "--conceal=8,8,32,32", "--preset=ultrafast", "--no-gpus"]
    assert main([*encrypt, *options, "--json"]) == 1
    printed = capsys.readouterr()
    summary = json.loads(printed.out)
    assert (summary["processed"], summary["skipped"], summary["failed"]) == (1, 0, 1)
    assert summary["files"][0]["output"] == str(target / "0.mp4")
    assert summary["files"][0]["faces"] == FRAMES
    assert printed.err.startswith("error: ") and "notes.txt" in printed.err

    (source / "notes.txt").unlink()
    assert main([*encrypt, *options, "--quiet"]) == 0
    assert capsys.readouterr() == ("", "")
    assert main([*encrypt, *options, "--conceal=0,0,99,99"]) == 1
    assert "other options" in capsys.readouterr().err
    assert main([*encrypt, "--threads=0"]) == 2


def test_a_bad_address_is_named(tmp_path):
    for address in ("", "auto", "ray://127.0.0.1:1", "127.0.0.1:port"):
        with pytest.raises(UsageError, match="HOST:PORT"):
            _reach(address)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(Error, match="cannot reach"):
            _reach(f"127.0.0.1:{deaf.getsockname()[1]}")


def test_with_no_address_the_command_runs_on_loopback_and_leaves_nothing(
    ray_folder, tmp_path, encrypt, wait
):
    import psutil

    _, target = archive(tmp_path, "0.mp4")
    # Without the test cluster's settings, so that the command must make its own.
    own = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "RAY_USAGE_STATS_ENABLED"}
    command = psutil.Popen(
        [
            sys.executable,
            "-m",
            "faceveil.cluster",
            *encrypt,
            "--detector=haar",
            "--preset=ultrafast",
        ],
        env={name: value for name, value in os.environ.items() if name not in own},
        stdout=subprocess.PIPE,
        text=True,
    )
    processes, programs, addresses = set(), set(), set()

    def watch():
        try:
            for process in [command, *command.children(recursive=True)]:
                processes.add(process)
                programs.update(os.path.basename(word) for word in process.cmdline())
                for link in process.net_connections():
                    if link.status == psutil.CONN_LISTEN or link.raddr:
                        addresses.update(end.ip for end in (link.laddr, link.raddr) if end)
        except psutil.Error:
            pass
        time.sleep(0.5)
        return command.poll() is not None

    try:
        wait(watch)
    finally:
        if command.poll() is None:
            command.kill()
    assert command.returncode == 0
    assert "Encrypted 1 of 1" in command.communicate()[0]
    assert_whole(target / "0.mp4")
    assert "raylet" in programs and "dashboard.py" not in programs
    assert addresses
    for address in addresses:
        assert ipaddress.ip_address(address.removeprefix("::ffff:")).is_loopback

    def gone(process):
        try:
            return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    assert wait(lambda: all(map(gone, processes)))
