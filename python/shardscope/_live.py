"""Finds the reader for an object in memory. No reader touches a tensor's values."""

from __future__ import annotations

import importlib
import sys
from typing import Any, Iterator

from ._error import Error
from ._metadata import Model, Program, Tensor

# Each has a module of the same name here, with a leading underscore.
FRAMEWORKS = ("torch", "mindspore", "jax")


def readers() -> Iterator[Any]:
    """An object can belong only to a framework that has been imported, so no other is loaded."""
    for framework in FRAMEWORKS:
        if sys.modules.get(framework) is not None:
            yield importlib.import_module(f"shardscope._{framework}").Reader()


def compiled_program(value: Any) -> Program | None:
    """None unless the value is a function that JAX has compiled, or the text of one."""
    if isinstance(value, str):
        return Program(value) if value.lstrip().startswith("HloModule ") else None
    if sys.modules.get("jax") is None:
        return None
    program: Program | None = importlib.import_module("shardscope._jax").program_of(value)
    return program


def describe(value: Any, dimensions: int | None = None) -> Tensor | Model:
    """`dimensions` is the length of the shape, for a layout that does not know it."""
    for reader in readers():
        tensor: Tensor | None = reader.tensor(value, dimensions)
        if tensor is not None:
            return tensor
    if type(value).__name__ == "ndarray":
        return Tensor(None, value.shape, str(value.dtype))
    models: list[Model] = [model for reader in readers() if (model := reader.model(value)) is not None]
    if len(models) > 1:
        raise Error(f"this {type(value).__name__} has tensors of several frameworks. Show them apart.")
    if not models:
        raise TypeError(
            f"a {type(value).__name__} cannot be shown. Pass an array, a sharding, a module, a tree of arrays, "
            "a layout as text, or a path."
        )
    return models[0]
