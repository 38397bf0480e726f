"""Turns the arguments of a Python call into a command line."""

from __future__ import annotations

import contextlib
import numbers
import os
import re
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Iterator, Mapping

from ._error import Error, Json
from ._live import compiled_program, describe
from ._metadata import Model, Program, Tensor
from ._program import Progress, run


@dataclass
class Request:
    """What a subcommand is given. It keeps no tensor alive, so a figure can keep it."""

    # Each is a word of the command line, or something that is written to a file for the run.
    arguments: list[str | Model | Program] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)

    @contextlib.contextmanager
    def words(self, **more: Any) -> Iterator[tuple[list[str], Path]]:
        """The command line, and the folder that has its files until the block ends."""
        with tempfile.TemporaryDirectory(prefix="shardscope-") as name:
            folder = Path(name)
            words = [positional(file_for(argument, folder)) for argument in self.arguments]
            for option, value in {**self.options, **more}.items():
                words += option_words(option, file_for(value, folder))
            yield words, folder

    def run(self, command: str, progress: Progress = True, returns_errors: bool = False, **more: Any) -> Json:
        with self.words(**more) as (words, _):
            return run([command, *words], progress, returns_errors)


def file_for(value: Any, folder: Path) -> Any:
    if not isinstance(value, (Model, Program)):
        return value
    # Pictures show the last two parts of the path.
    place = folder / str(len(list(folder.iterdir()))) / "in memory"
    place.mkdir(parents=True)
    if isinstance(value, Program):
        path = place / "program.hlo.txt"
        path.write_text(value.text, encoding="utf-8")
    else:
        path = place / re.sub(r"\W", "_", value.title)[:100]
        path.write_text(value.layout_list())
    return str(path)


def positional(word: str) -> str:
    return f"./{word}" if word.startswith("-") else word


def option_words(name: str, value: Any) -> list[str]:
    """`micro_batches=4` is --micro-batches=4, and `from_` is --from. A list of texts repeats the option."""
    option = "--" + name.rstrip("_").replace("_", "-")
    if value is None or value is False:
        return []
    if value is True:
        return [option]
    if isinstance(value, Mapping) and name == "set":
        value = [f"{glob}={layout}" for glob, layout in value.items()]
    elif isinstance(value, Mapping):
        value = ",".join(f"{key}={number}" for key, number in value.items())
    elif name in ("shape", "to_shape") and isinstance(value, (list, tuple)):
        value = str([int(length) for length in value])
    elif isinstance(value, (list, tuple)) and value and all(isinstance(each, numbers.Integral) for each in value):
        value = ",".join(map(str, value))
    elif name == "dtype" and not isinstance(value, str):
        value = getattr(value, "__name__", str(value)).rpartition(".")[2]
    words = []
    for each in value if isinstance(value, (list, tuple, set)) else [value]:
        text = os.fsdecode(each) if isinstance(each, (os.PathLike, bytes)) else str(each)
        # After "=", a value may begin with a hyphen. An empty value must be a word of its own.
        words += [f"{option}={text}"] if text else [option, ""]
    return words


def subject_of(value: Any, options: Mapping[str, Any], dimensions: int | None) -> str | Tensor | Model:
    """A path or a word stays a string. Text with brackets that names no file is a layout, unless it is a product."""
    if isinstance(value, (os.PathLike, bytes)):
        return os.fsdecode(value)
    if isinstance(value, str):
        is_layout = any(bracket in value for bracket in "([{") and "mesh" not in options and not os.path.exists(value)
        return Tensor(value) if is_layout else value
    return describe(value, dimensions)


def program_request(value: Any, options: Mapping[str, Any]) -> Request | None:
    """None unless the value is a compiled program."""
    program = compiled_program(value)
    return None if program is None else Request([program], {"mesh": program.mesh, **options})


def request_for(source: Any, target: Any, options: Mapping[str, Any], changes: bool = False) -> Request:
    """The request of a subcommand that takes layouts or paths. `changes` says that one layout is a source."""
    options = {name.rstrip("_"): value for name, value in options.items() if value is not None}
    if target is None and (compiled := program_request(source, options)):
        return compiled
    changes = changes or "from" in options or "to" in options or target is not None
    shape = options.get("shape")
    dimensions = len(shape) if isinstance(shape, (list, tuple)) else None
    sides = []
    for value, name in ((source, "from" if changes else "layout"), (target, "to")):
        if value is not None and name in options:
            raise TypeError(f"the argument {name} is given twice")
        value = options.pop(name, value)
        is_text = isinstance(value, str) and value is not source and value is not target
        sides.append(None if value is None else Tensor(value) if is_text else subject_of(value, options, dimensions))
        if isinstance(sides[-1], Tensor) and sides[-1].shape is not None:
            dimensions = len(sides[-1].shape)
    first, second = sides
    paths: list[str | Model | Program] = [side for side in sides if isinstance(side, (str, Model))]
    if paths and any(isinstance(side, Tensor) for side in sides):
        raise Error("one side is a layout, and the other is a model or a path. Pass two of one kind.")
    if isinstance(first, Tensor):
        options["from" if changes else "layout"] = first.layout_text()
    if isinstance(second, Tensor):
        options["to"] = second.layout_text()
    shaped = [side for side in sides if isinstance(side, Tensor) and side.shape is not None]
    if shaped:
        options.setdefault("shape", f"{shaped[0].dtype or ''}{list(shaped[0].shape or ())}")
    if shaped and shaped[-1].shape != shaped[0].shape:
        options.setdefault("to_shape", shaped[-1].shape)
    return Request(paths, options)


def file_request(*values: Any, **options: Any) -> Request:
    """The request of a subcommand that takes only paths and words. A model in memory can stand for a path."""

    def path_of(value: Any) -> str | Model:
        if isinstance(value, (str, bytes, os.PathLike)):
            return os.fsdecode(value)
        if isinstance(value, numbers.Real):
            return str(value)
        if isinstance(value, Mapping) and value and all(isinstance(size, int) for size in value.values()):
            return ",".join(f"{axis}={size}" for axis, size in value.items())
        found = describe(value)
        return found if isinstance(found, Model) else Model("tensor", [("tensor", found)])

    if options.get("target") is not None:
        options["target"] = path_of(options["target"])
    return Request([path_of(value) for value in values if value is not None], options)
