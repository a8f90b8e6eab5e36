import json
import subprocess
import sys

import numpy as np
import pytest

import faceveil
from faceveil.compare import ntru, paillier
from faceveil.compare.__main__ import main
from faceveil.compare.accuracy import Accuracy


@pytest.fixture
def inputs(tmp_path):
    """Two photos each of 40 made-up people, in 40 true pairs and 40 false ones."""
    random = np.random.default_rng(5)
    rows = np.tile(random.normal(size=(40, 24)), (2, 1)) + 0.05 * random.normal(size=(80, 24))
    np.save(tmp_path / "faces.npy", rows)
    pairs = "".join(f"{n},{n + 40},1\n{n},{n + 1},0\n" for n in range(40))
    (tmp_path / "pairs.csv").write_text("a,b,same\n" + pairs)
    return [str(tmp_path / "faces.npy"), "--pairs", str(tmp_path / "pairs.csv")]


def test_every_scheme_is_measured(inputs, capsys, monkeypatch):
    monkeypatch.setattr(paillier, "KEY_BITS", 512)
    assert main([*inputs, "--json", "--slow-pairs", "3"]) == 0
    summary = json.loads(capsys.readouterr().out)
    measured = {row["scheme"]: row for row in summary["measured"]}
    assert {scheme: row["pairs_checked"] for scheme, row in measured.items()} == {
        **dict.fromkeys(faceveil.GALLERY_SCHEMES, 80),
        **dict.fromkeys(["ckks", "bfv", "ntru", "idface-paillier"], 3),
    }
    assert all(row["accuracy"]["best"] == 100 for row in measured.values())
    sizes = {name: (row["key_bytes"], row["template_bytes"]) for name, row in measured.items()}
    assert (sizes["kyber512"], sizes["ntru"]) == ((800 + 32, 768), (700 + 128, 700))
    assert [row["scheme"] for row in summary["published_not_measured"]] == list(measured)


def test_the_tables_keep_published_figures_apart(inputs):
    command = [sys.executable, "-m", "faceveil.compare", *inputs, "--scheme", "kyber512"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    measured, published = output.split("Published, not measured")
    assert "| `kyber512` | 832 B | 768 B |" in measured
    assert "| `kyber512` | 1.53 kB | 1.5 kB | 100 µs | 260 µs | 110 µs |" in published


def test_a_wrong_score_prints_no_time(inputs, capsys, monkeypatch):
    decrypt = ntru.decrypt
    monkeypatch.setattr(ntru, "decrypt", lambda *given: np.append(decrypt(*given), 1))
    assert main([*inputs, "--scheme", "saber", "--scheme", "ntru"]) == 1
    assert capsys.readouterr() == (
        "",
        "faceveil.compare: ntru: a score is 1 off the plain one\n",
    )


@pytest.mark.parametrize("pairs", ["0,80,1\n0,1,0\n", "0,40,1\n", ""])
def test_bad_pairs_are_named(inputs, tmp_path, capsys, pairs):
    (tmp_path / "pairs.csv").write_text("a,b,same\n" + pairs)
    assert main(inputs) == 1
    assert "pairs.csv" in capsys.readouterr().err


def test_a_missing_package_is_named_before_any_work(inputs, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "phe", None)
    monkeypatch.delitem(sys.modules, "faceveil.compare.peers", raising=False)
    assert main(inputs) == 1
    assert "faceveil[compare]" in capsys.readouterr().err


def test_error_rates():
    distances, same = np.array([1, 2, 3, 5, 3, 6, 7, 8]), np.arange(8) < 4
    assert Accuracy.of(distances, same, 3) == Accuracy(best=87.5, eer=25, fmr=25, fnmr=25)


def test_real_accuracy_is_that_of_faceveil_match_evaluate(data, capsys):
    name = data / "embeddings" / "dlib128"
    arguments = [f"{name}.npy", "--pairs", f"{name}.pairs.csv", "--labels", f"{name}.labels.txt"]
    assert main([*arguments, "--scheme", "kyber512", "--json"]) == 0
    summary = json.loads(capsys.readouterr().out)
    assert summary["unprotected"]["best"] == pytest.approx(99.00, abs=0.005)
    assert summary["measured"][0]["accuracy"] == pytest.approx(
        {"best": 98.23, "eer": 1.91, "fmr": 0, "fnmr": 45.6}, abs=0.005
    )
