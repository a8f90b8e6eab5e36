"""The README's commands, typed into a shell in the order given."""

import os
import re
import shutil
import subprocess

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
    for scheme, name in [("mldsa44", "camera"), ("mlkem768", "bob")]:
        subprocess.run(
            ["faceveil", "keygen", "--scheme", scheme, "-o", tmp_path / name], check=True
        )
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


def test_every_command_works(root, folder, data):
    blocks = re.findall(r"```sh\n(.*?)```", (root / "README.md").read_text(), re.S)
    commands = [line.split("#")[0].strip() for block in blocks for line in block.splitlines()]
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

    assert (folder / "restored.mp4").read_bytes() != (folder / "one.mp4").read_bytes()
    matches = "probe,id,match\n0,person2,1\n1,person0,1\n"
    assert printed["faceveil-match verify"] == printed["faceveil-match identify"] == matches
    assert "ntt/1024" in printed["faceveil-bench"]
