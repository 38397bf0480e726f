"""Reads the metadata of PyTorch's tensors. It is used only if the caller has imported PyTorch."""

from __future__ import annotations

import re
import sys
from typing import Any

import torch

from ._error import Error
from ._metadata import Model, Tensor, mesh_text
from ._trees import leaves_of

# The parts of a name that activation checkpointing and torch.compile add.
WRAPPERS = re.compile(r"(?<![^.])(_checkpoint_wrapped_module|_orig_mod)\.")
# Some trainers keep only this rank's part in a plain tensor, and mark it with an attribute.
MARKS_OF_PARTS = {
    "_fsdp_flattened": "FSDP1",
    "_is_flat_param": "FSDP1",
    "ds_id": "DeepSpeed's ZeRO 3",
    "tensor_model_parallel": "Megatron",
}


class Reader:
    def __init__(self) -> None:
        self.meshes: dict[int, tuple[Any, str]] = {}

    def tensor(self, value: Any, dimensions: int | None = None) -> Tensor | None:
        if isinstance(value, (list, tuple)) and value and all(is_a(each, "Placement") for each in value):
            return Tensor(repr(list(value)))
        if is_a(value, "ShardedTensor"):
            raise part_error("FSDP1")
        if not isinstance(value, torch.Tensor):
            return None
        if torch.nn.parameter.is_lazy(value):
            raise Error("a lazy parameter has no shape yet. Run the model once, on the meta device if you like.")
        shape = tuple(int(length) for length in value.shape)
        dtype = str(value.dtype).rpartition(".")[2]
        if is_a(value, "DTensor"):
            return Tensor(self.layout(value), shape, dtype)
        for mark, trainer in MARKS_OF_PARTS.items():
            if getattr(value, mark, False) is not False:
                raise part_error(trainer)
        return Tensor(None, shape, dtype)

    def model(self, value: Any) -> Model | None:
        # state_dict() runs hooks, and some of them start collectives.
        named = value.named_parameters() if isinstance(value, torch.nn.Module) else leaves_of(value)
        tensors = [
            (WRAPPERS.sub("", name), tensor)
            for name, leaf in named
            if (tensor := self.tensor(leaf)) is not None and tensor.shape is not None
        ]
        if not tensors and not isinstance(value, torch.nn.Module):
            return None
        roots = [root_of(mesh) for mesh, _ in self.meshes.values()]
        job = self.mesh(max(roots, key=lambda root: root.size())) if roots else None
        config: Any = getattr(value, "config", None)
        settings = config.to_dict() if is_a(config, "PreTrainedConfig") or is_a(config, "PretrainedConfig") else None
        # fully_shard gives a module a class of its own, with a prefix.
        return Model(re.sub("^FSDP(?=.)", "", type(value).__name__), tensors, job, settings)

    def layout(self, tensor: Any) -> str:
        text = f"{self.mesh(tensor.device_mesh)} {list(tensor.placements)!r}"
        order = getattr(tensor._spec, "shard_order", None) or ()
        if any(list(entry.mesh_dims) != sorted(entry.mesh_dims) for entry in order):
            text += f" shard_order={order!r}"
        return text

    def mesh(self, mesh: Any) -> str:
        if id(mesh) not in self.meshes:
            names = mesh.mesh_dim_names or [f"dim{axis}" for axis in range(mesh.ndim)]
            # A fake or meta mode of the caller must not reach the list of ranks.
            with torch.utils._python_dispatch._disable_current_modes(), torch.device("cpu"):
                self.meshes[id(mesh)] = mesh, mesh_text(names, mesh.shape, mesh.mesh.flatten().tolist())
        return self.meshes[id(mesh)][1]


def is_a(value: Any, name: str) -> bool:
    """It goes by the name, so that no more of PyTorch or transformers is imported."""
    return any(kind.__name__ == name for kind in type(value).__mro__)


def root_of(mesh: Any) -> Any:
    if hasattr(mesh, "_get_root_mesh"):
        return mesh._get_root_mesh()
    return sys.modules["torch.distributed.device_mesh"]._mesh_resources.get_root_mesh(mesh)


def part_error(trainer: str) -> Error:
    return Error(
        f"{trainer} keeps only this rank's part of each tensor in memory, without its layout. "
        "Save a checkpoint, and show its folder."
    )
