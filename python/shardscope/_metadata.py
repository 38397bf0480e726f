"""What is known of tensors in memory, in words that the program reads."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any, Sequence

from ._error import Json


@dataclass(frozen=True)
class Tensor:
    """A tensor, or a layout alone. What is unknown is None."""

    # In one of the program's notations. None for a whole tensor on no mesh.
    layout: str | None = None
    shape: tuple[int, ...] | None = None
    dtype: str | None = None

    def layout_text(self) -> str:
        return self.layout or "device=1 P()"


@dataclass(frozen=True)
class Model:
    title: str
    tensors: list[tuple[str, Tensor]]
    # The mesh of the whole job, if each tensor's mesh is only the part that this rank sees.
    mesh: str | None = None
    config: Json | None = None

    def layout_list(self) -> str:
        """The text of a layout list, which docs/python.md describes."""
        numbers: dict[str, int] = {}
        parameters = [
            {
                "name": name,
                "shape": tensor.shape,
                "dtype": tensor.dtype,
                "layout": None if tensor.layout is None else numbers.setdefault(tensor.layout, len(numbers)),
            }
            for name, tensor in self.tensors
            # An empty tensor has nothing to draw.
            if tensor.shape is not None and all(tensor.shape)
        ]
        listed = {"mesh": self.mesh, "layouts": list(numbers), "parameters": parameters, "config": self.config}
        return json.dumps({"shardscope_layouts": 1, **listed}, default=str)


@dataclass(frozen=True)
class Program:
    """A function that JAX has compiled."""

    text: str
    mesh: str | None = None


def mesh_text(names: Sequence[Any], sizes: Sequence[int], ranks: Sequence[int] | None = None) -> str:
    """A mesh in the program's own notation. `ranks` lists the rank at each place, row by row."""
    parts = [f"{json.dumps(str(name), ensure_ascii=False)}={size}" for name, size in zip(names, sizes)]
    parts = parts or ["device=1"]
    if ranks is not None and list(ranks) != list(range(len(ranks))):
        parts.append("device_ids=" + json.dumps(list(ranks), separators=(",", ":")))
    return ", ".join(parts)
