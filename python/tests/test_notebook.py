import pytest

nbformat = pytest.importorskip("nbformat")
nbclient = pytest.importorskip("nbclient")
pytest.importorskip("jax")


def test_the_example_runs_and_keeps_its_pictures(root, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(root / "python"))
    notebook = nbclient.execute(nbformat.read(root / "python/example.ipynb", as_version=4), timeout=120)
    kinds = [set(output.get("data", {})) for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/svg+xml" in kind for kind in kinds) == 3
    assert sum("text/html" in kind for kind in kinds) == 1
