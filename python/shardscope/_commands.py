"""A function for each subcommand. docs/command-line.md lists the options and the JSON of each.

An option is a keyword with underscores, as in `micro_batches=4`. A flag is `True`. An option that can be given several
times takes a list. `progress` is True, False, or a function that gets the work in hand and its fraction.
"""

from __future__ import annotations

from typing import Any

from ._error import Json
from ._program import Progress
from ._request import file_request, program_request, request_for


def info(path: Any, target: Any = None, *, progress: Progress = True, **options: Any) -> Json:
    """The degrees, the memory and the tensors of a model."""
    return file_request(path, target, **options).run("info", progress)


def slices(path: Any = None, *, progress: Progress = True, **options: Any) -> Json:
    """What each rank holds of an array, of `layout=`, or of the tensor `param=` of a model."""
    return request_for(path, None, options).run("slices", progress)


def plan(path: Any = None, target: Any = None, *, progress: Progress = True, **options: Any) -> Json:
    """The steps from one layout to another. Pass two arrays or layouts, `from_=` and `to=`, or models and `param=`."""
    return request_for(path, target, options, changes=True).run("plan", progress)


def multiply(product: str, *, progress: Progress = True, **options: Any) -> Json:
    """The local products and the collectives of a sharded product on `mesh=`."""
    return file_request(product, **options).run("multiply", progress)


def step(model: Any, *, progress: Progress = True, **options: Any) -> Json:
    """The memory, the traffic and the time of a training step."""
    return file_request(model, **options).run("step", progress)


def fit(model: Any, *, progress: Progress = True, **options: Any) -> Json:
    """The degrees for `devices=` and `batch=`, the fastest first."""
    return file_request(model, **options).run("fit", progress)


def layer(model: Any, *, progress: Progress = True, **options: Any) -> Json:
    """What one device computes and receives in one layer, forward and backward."""
    return file_request(model, **options).run("layer", progress)


def course(lessons: Any = None, *, progress: Progress = True, **options: Any) -> Json:
    """Writes the lessons as web pages into the folder `output=`."""
    return file_request(lessons, **options).run("course", progress)


def check(path: Any, target: Any = None, *, progress: Progress = True, **options: Any) -> Json:
    """What is wrong with files, or with their conversion. Errors are in the report's `findings`, and are not raised."""
    return file_request(path, target=target, **options).run("check", progress, returns_errors=True)


def repair(path: Any, *, progress: Progress = True, **options: Any) -> Json:
    """The fixes for a strategy. With `output=`, it writes the repaired strategy."""
    return file_request(path, **options).run("repair", progress)


def diff(path: Any, target: Any, *, progress: Progress = True, **options: Any) -> Json:
    """The tensors that change their layout or their stage."""
    return file_request(path, target, **options).run("diff", progress)


def needs(path: Any, target: Any, *, progress: Progress = True, **options: Any) -> Json:
    """The source ranks whose files each target rank needs."""
    return file_request(path, target, **options).run("needs", progress)


def extract(path: Any, *, progress: Progress = True, **options: Any) -> Json:
    """Writes the tensor `param=` into the .npy file `output=`."""
    return file_request(path, **options).run("extract", progress)


def convert(path: Any, target: Any, output: Any, *, progress: Progress = True, **options: Any) -> Json:
    """Writes a checkpoint into the folder `output` as the target holds it, and verifies it."""
    return file_request(path, target=target, output=output, **options).run("convert", progress)


def verify(path: Any, target: Any, *, progress: Progress = True, **options: Any) -> Json:
    """Compares `target_weights=` with the source. Errors are in the report's `findings`, and are not raised."""
    report = file_request(path, target=target, **options).run("verify", progress, returns_errors=True)
    return {"verified": False, **report}


def graph(path: Any, *, progress: Progress = True, **options: Any) -> Json:
    """The layouts and the collectives of an operator graph of a compiler's dump, or of a compiled function."""
    return (program_request(path, options) or file_request(path, **options)).run("graph", progress)


def render(path: Any = None, target: Any = None, *, progress: Progress = True, **options: Any) -> Json:
    """Draws a page into the file `output=`. It takes what `show` takes."""
    return request_for(path, target, options).run("render", progress)
