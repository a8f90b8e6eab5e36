"""Embeddings as NumPy saves them in archives."""

import numpy as np
import pytest

import faceveil as fv

ROWS = np.random.default_rng(1).normal(size=(3, 32)).astype(np.float32)
NAMES = ["Ana", "Zoë", "李"]


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_an_archive_gives_its_one_table(tmp_path, save):
    path = tmp_path / "faces.npz"
    for unnamed, named in [
        ([ROWS], {}),
        ([np.array(NAMES), ROWS.astype(">f8")], {}),
        ([], {"X": ROWS, "boxes": np.ones((3, 4)), "names": np.array(NAMES, dtype=object)}),
        ([], {"mean": ROWS * 2, "Embeddings": ROWS, "ids": np.array(NAMES), "labels": [7, -8, 9]}),
    ]:
        save(path, *unnamed, **named)
        np.testing.assert_array_equal(fv.load_embeddings(path), ROWS)
    assert fv.load_ids(path, ROWS) == NAMES
    assert fv.load_labels(path, ROWS) == ["7", "-8", "9"]


def test_an_archive_that_is_unclear_or_damaged_is_refused(tmp_path):
    path = tmp_path / "faces.npz"
    np.savez(path, train=ROWS, test=ROWS)
    with pytest.raises(fv.Error, match='which of its arrays "train", "test"'):
        fv.load_embeddings(path)
    np.savez(path, embeddings=ROWS, ids=NAMES[:2])
    with pytest.raises(fv.Error, match="one name for each of the 3 rows"):
        fv.load_embeddings(path)
    np.savez(path, ROWS)
    whole = path.read_bytes()
    for damaged in [whole[:-30], whole[:400] + bytes([whole[400] ^ 1]) + whole[401:]]:
        path.write_bytes(damaged)
        with pytest.raises(fv.Error, match="damaged"):
            fv.load_embeddings(path)
