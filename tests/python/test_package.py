"""What the wheel holds, and its keys and exceptions."""

import ast
import json
import pickle
import re
import stat
import subprocess
from importlib import metadata

import pytest

import faceveil as fv


def test_the_programs_are_on_the_path_and_find_their_data(tmp_path):
    def run(*command):
        return subprocess.run(command, cwd=tmp_path, check=True, capture_output=True).stdout

    assert fv.__version__ == metadata.version("faceveil")
    for program in ("faceveil", "faceveil-match", "faceveil-bench"):
        assert fv.__version__.encode() in run(program, "--version")
    cases = [one["case"] for one in json.loads(run("faceveil-bench", "--list", "--json"))]
    assert "stream/1080p" in cases
    made = json.loads(run("faceveil-match", "keygen", "-o", "k", "--json"))
    assert fv.GalleryPublicKey.load(tmp_path / "k.pub").fingerprint == made["fingerprint"]


def test_the_stubs_name_every_argument_of_the_module(root):
    def names(function):
        return [one.arg for one in function.args.args + function.args.kwonlyargs]

    def check(nodes, owner):
        for node in nodes:
            if isinstance(node, ast.ClassDef):
                yield from check(node.body, getattr(owner, node.name))
            elif isinstance(node, ast.FunctionDef):
                real = getattr(owner, node.name)
                if not isinstance(real, property) and node.name != "__new__":
                    signature = real.__nb_signature__[0][0]
                    yield node.name, names(node), signature

    stub = ast.parse((root / "apps/python/faceveil/_core.pyi").read_text())
    functions = list(check(stub.body, fv._core))
    assert len(functions) > 30
    for name, expected, signature in functions:
        assert re.findall(r"(\w+): ", signature) == [one for one in expected if one != "self"], name


def test_every_public_name_of_the_stubs_has_a_docstring(root):
    def public(nodes):
        for node in nodes:
            if isinstance(node, ast.ClassDef | ast.FunctionDef) and not node.name.startswith("_"):
                yield node
                yield from public(node.body)

    stub = ast.parse((root / "apps/python/faceveil/_core.pyi").read_text())
    documented = {node: ast.get_docstring(node) for node in public(stub.body)}
    assert len(documented) > 60
    assert [node.name for node, text in documented.items() if not text] == []


@pytest.mark.parametrize(
    ("secret", "public", "scheme"),
    [(fv.SecretKey, fv.PublicKey, scheme) for scheme in fv.SCHEMES]
    + [(fv.GallerySecretKey, fv.GalleryPublicKey, scheme) for scheme in fv.GALLERY_SCHEMES],
)
def test_keys_are_saved_privately_and_never_overwritten(tmp_path, secret, public, scheme):
    key = secret.generate(scheme)
    key.save(tmp_path / "a.b")
    assert stat.S_IMODE((tmp_path / "a.b.key").stat().st_mode) == 0o600
    assert secret.load(tmp_path / "a.b.key").public_key == public.load(str(tmp_path / "a.b.pub"))
    assert pickle.loads(pickle.dumps(key.public_key)) == key.public_key
    assert key.public_key.scheme == scheme
    assert key.public_key != secret.generate(scheme).public_key
    with pytest.raises(TypeError, match="cannot be pickled"):
        pickle.dumps(key)
    with pytest.raises(fv.Error, match="exists"):
        key.save(tmp_path / "a.b.key")


def test_each_exit_code_has_its_exception(tmp_path):
    key = fv.SecretKey.generate()
    key.save(tmp_path / "k", passphrase="right")
    assert fv.SecretKey.load(tmp_path / "k.key", "right").public_key == key.public_key
    for code, kind, call in [
        (1, fv.Error, lambda: fv.PublicKey.load(tmp_path / "absent\udcff.pub")),
        (2, fv.UsageError, lambda: fv.SecretKey.generate("rsa")),
        (2, fv.UsageError, lambda: fv.SecretKey.load(tmp_path / "k.key")),
        (2, fv.UsageError, lambda: fv.Engine("simd", threads=-1)),
        (3, fv.Refused, lambda: fv.SecretKey.load(tmp_path / "k.key", "wrong")),
    ]:
        with pytest.raises(fv.Error) as caught:
            call()
        again = pickle.loads(pickle.dumps(caught.value))
        assert (type(again), again.exit_code) == (kind, code), again


def test_an_engine_is_the_one_that_was_asked_for():
    engine = fv.Engine("reference", threads=1)
    assert (engine.backend, engine.threads) == ("reference", 1)


def test_the_manuals_examples_run(root, data, tmp_path, monkeypatch):
    monkeypatch.setenv("FACEVEIL_MODELS", str(data / "models"))
    monkeypatch.chdir(tmp_path)
    cut = ["ffmpeg", "-v", "error", "-i", root / "samples/astronaut.mp4", "-frames:v", "3"]
    subprocess.run([*cut, "street.mp4"], check=True)
    examples = re.findall(r"```python\n(.*?)```", (root / "docs/python.md").read_text(), re.DOTALL)
    names = {}
    exec("\n".join(examples), names)
    assert names["summary"].faces > 0
    assert names["gallery"].ids() == {"Ana": 1, "Bo": 1}


def test_no_kind_of_gallery_replaces_any_kind_of_key(tmp_path):
    from faceveil import homomorphic as he

    ours, theirs = fv.GallerySecretKey.generate(), he.SecretKey.generate()
    ours.save(tmp_path / "a")
    theirs.save(tmp_path / "b.key")
    with pytest.raises(TypeError, match="cannot be pickled"):
        pickle.dumps(theirs)
    for module, key in [(fv, ours), (he, theirs)]:
        settings = module.Settings(key.public_key, dim=8)
        for name in ("a.key", "a.pub", "b.key", "b.pub"):
            with pytest.raises(fv.Error, match="is a key file"):
                module.Gallery.create(tmp_path / name, settings, overwrite=True)
        with pytest.raises(TypeError):
            gallery = module.Gallery.create(tmp_path / "g", settings, overwrite=True)
            gallery.enroll([[1] * 8, [2] * 8], {"x", "y"})
