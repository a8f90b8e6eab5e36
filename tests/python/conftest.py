"""The tests run against the installed package: scripts/test-python."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]

os.environ["HF_HUB_OFFLINE"] = "1"


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(autouse=True)
def receipts(tmp_path_factory, monkeypatch):
    """Keeps the receipts of folders out of the user's own."""
    monkeypatch.setenv("FACEVEIL_RECEIPTS", str(tmp_path_factory.mktemp("receipts")))


@pytest.fixture(scope="session")
def data():
    """The real clips and embeddings, which a clone does not hold."""
    folder = Path(os.environ.get("FACEVEIL_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        assert "CI" not in os.environ, f"no test data at {folder}"
        pytest.skip(f"no test data at {folder}")
    return folder
