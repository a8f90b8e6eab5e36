"""The commands of the README and of the recipes, typed into a shell in the order given."""

import json
import os
import re
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack

import numpy as np
import pytest

# The whole benchmark takes minutes and gigabytes.
ADDED = {"faceveil-bench": " --seconds 0.01 ntt/1024"}
PEOPLE = 400


@pytest.fixture
def folder(root, data, tmp_path):
    """The files that the README takes its reader to have."""
    shutil.copy(root / "samples/astronaut.mp4", tmp_path / "street.mp4")
    shutil.copy(data / "reported/phone.heic", tmp_path / "party.heic")
    random = np.random.default_rng(1)
    people = random.normal(size=(PEOPLE, 128))

    def save(table, ids, who):
        rows = people[who] + 0.3 * random.normal(size=(len(who), 128))
        np.save(tmp_path / table, rows.astype(np.float32))
        (tmp_path / ids).write_text("".join(f"person{one}\n" for one in who))

    save("sample.npy", "sample.txt", np.repeat(np.arange(PEOPLE), 3))
    save("faces.npy", "names.txt", [0, 1, 2])
    save("probes.npy", "claims.txt", [2, 0])
    return tmp_path


def commands_in(page):
    blocks = re.findall(r"```sh\n(.*?)```", page, re.S)
    return [line.split("#")[0].strip() for block in blocks for line in block.splitlines()]


def test_every_command_works(root, folder, data):
    commands = commands_in((root / "README.md").read_text())
    environment = os.environ | {"FACEVEIL_MODELS": str(data / "models")}
    printed = {}
    for command in commands:
        if command.startswith("scripts/"):  # these run the tests, or run beside them in CI
            assert f"step {command}" in (root / ".ci/run").read_text()
            continue
        run = subprocess.run(
            command + ADDED.get(command, ""),
            shell=True,
            cwd=folder,
            env=environment,
            capture_output=True,
            text=True,
        )
        assert run.returncode == 0, f"{command}: {run.stderr}"
        printed[" ".join(command.split()[:2])] = run.stdout

    assert "in 90 of 90 frames" in printed["faceveil decrypt"]
    matches = "probe,id,match\n0,person2,1\n1,person0,1\n"
    assert printed["faceveil-match verify"] == printed["faceveil-match identify"] == matches
    assert "ntt/1024" in printed["faceveil-bench"]


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return f"127.0.0.1:{server.getsockname()[1]}"


def test_every_recipe_works(root, folder, data):
    page = (root / "docs/recipes.md").read_text()
    cut = ["ffmpeg", "-v", "error", "-i", "street.mp4", "-frames:v", "10", "interview.mp4"]
    subprocess.run(cut, cwd=folder, check=True)
    (folder / "holiday").mkdir()
    shutil.copy(folder / "party.heic", folder / "holiday")
    probe = np.load(folder / "probes.npy")[0].tolist()
    (folder / "claim.json").write_text(json.dumps({"id": "person2", "embedding": probe}))

    # The programs that go on running get ports of their own, and the camera is one that is down.
    keys, gallery, gateway, status, camera = (free_address() for _ in range(5))
    site = re.search(r"```toml\n(.*?)```", page, re.S)[1].replace("camera.local", camera)
    (folder / "site.toml").write_text(f'listen = "{status}"\n{site}')
    page = page.replace("127.0.0.1:7450", gallery).replace("127.0.0.1:7452", gateway)
    staying = {
        "faceveil review .*": ("--no-browser", "Review it at"),
        "faceveil serve site.toml": ("", status),
        ".* serve-keys .*": (f"--listen {keys}", "listening"),
        ".* serve-gallery .*": (f"--listen {gallery} --key-server {keys}", "listening"),
        ".* serve-http .*": (f"--listen {gateway}", "listening"),
    }
    environment = os.environ | {"FACEVEIL_MODELS": str(data / "models"), "no_proxy": "*"}
    shell = {"shell": True, "cwd": folder, "env": environment, "stdin": subprocess.DEVNULL}
    with ExitStack() as stack:
        for number, command in enumerate(commands_in(page)):
            kind = next((one for one in staying if re.fullmatch(one, command)), None)
            if kind is None:
                run = subprocess.run(command, capture_output=True, text=True, **shell)
                assert run.returncode == 0, f"{command}: {run.stderr}"
                continue
            options, ready = staying[kind]
            log = folder / f"{number}.log"
            log.touch()
            program = subprocess.Popen(f"exec {command} {options} >{log.name} 2>&1", **shell)
            stack.enter_context(program)
            stack.callback(program.kill)
            for _ in range(600):
                if ready in log.read_text() or program.poll() is not None:
                    break
                time.sleep(0.1)
            assert ready in log.read_text(), command

    assert json.loads(run.stdout) == {"id": "person2", "match": True}
    assert (folder / "holiday-back/party.heic").read_bytes() == (folder / "party.heic").read_bytes()
    for copy in ("public.mp4", "answer.mp4"):
        listing = ["ffprobe", "-v", "error", "-show_entries", "stream=codec_type", folder / copy]
        kinds = re.findall(r"=(\w+)", subprocess.check_output(listing, text=True))
        assert set(kinds) - {"audio"} == {"video"}
