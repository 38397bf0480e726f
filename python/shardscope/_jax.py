"""Reads the metadata of JAX's arrays. It is used only if the caller has imported JAX."""

from __future__ import annotations

from typing import Any, Iterator, Sequence

import jax

from ._error import Error
from ._metadata import Model, Program, Tensor, mesh_text


class Reader:
    def __init__(self) -> None:
        self.meshes: dict[Any, str] = {}
        self.ranks: dict[Any, dict[int, int]] = {}

    def tensor(self, value: Any, dimensions: int | None = None) -> Tensor | None:
        """`dimensions` is the length of the shape, if another argument gives it."""
        if isinstance(value, jax.sharding.PartitionSpec):
            return Tensor(repr(value))
        if isinstance(value, jax.sharding.Sharding):
            return Tensor(self.layout(value, dimensions))
        if not isinstance(value, (jax.Array, jax.ShapeDtypeStruct, jax.core.ShapedArray)):
            return None
        sharding = traced_sharding(value) if isinstance(value, jax.core.Tracer) else value.sharding
        shape = tuple(int(length) for length in value.shape)
        # Random keys have a type of their own, whose size is hidden.
        dtype = None if jax.dtypes.issubdtype(value.dtype, jax.dtypes.extended) else str(value.dtype)
        return Tensor(None if sharding is None else self.layout(sharding, len(shape)), shape, dtype)

    def model(self, value: Any) -> Model | None:
        found = [(name, self.tensor(leaf)) for name, leaf in leaves_of(value)]
        # Random keys are no part of a model, and without a type they would hide the bytes of all the rest.
        tensors = [(name, tensor) for name, tensor in found if tensor is not None and tensor.dtype is not None]
        return Model(type(value).__name__, tensors) if tensors else None

    def layout(self, sharding: Any, dimensions: int | None) -> str | None:
        if isinstance(sharding, jax.sharding.NamedSharding):
            return f"{self.mesh(sharding.mesh)} {sharding.spec!r}" if sharding.mesh.axis_names else None
        devices = sharding._device_assignment
        mesh = mesh_text(["device"], [len(devices)], self.ranks_of(devices))
        if len(devices) == 1:
            return f"{mesh} P()"
        if dimensions is None:
            raise Error(f"a {type(sharding).__name__} does not say how many dimensions it has. Pass shape=.")
        return f"{mesh} {sharding._to_xla_hlo_sharding(dimensions)}"

    def mesh(self, mesh: Any) -> str:
        if mesh not in self.meshes:
            if getattr(mesh, "manual_axes", ()):
                raise Error("inside shard_map, an array is only one device's block. Show the array outside it.")
            ranks = self.ranks_of(mesh.devices.ravel()) if isinstance(mesh, jax.sharding.Mesh) else None
            self.meshes[mesh] = mesh_text(mesh.axis_names, list(mesh.shape.values()), ranks)
        return self.meshes[mesh]

    def ranks_of(self, devices: Sequence[Any]) -> list[int]:
        """A rank is a device's id. Where the ids have gaps, as they do across hosts, it is the place among them."""
        client = devices[0].client
        if client not in self.ranks:
            ids = sorted(device.id for device in client.devices())
            self.ranks[client] = {number: rank for rank, number in enumerate(ids)}
        ranks = self.ranks[client]
        return [ranks[device.id] for device in devices]


def program_of(value: Any) -> Program | None:
    if isinstance(value, jax.stages.Lowered):
        raise Error("a lowered function does not have its collectives yet. Pass lowered.compile().")
    if not isinstance(value, jax.stages.Compiled):
        return None
    text = value.as_text()
    if not text:
        raise Error("this back end does not give the text of its compiled programs.")
    shardings = jax.tree_util.tree_leaves((value.input_shardings, value.output_shardings))
    meshes = {tuple(each.mesh.shape.items()) for each in shardings if isinstance(each, jax.sharding.NamedSharding)}
    # With several meshes, it is unknown whose names the user thinks in.
    axes = dict(meshes.pop()) if len(meshes) == 1 else {}
    return Program(text, mesh_text(list(axes), list(axes.values())) if axes else None)


def traced_sharding(tracer: Any) -> Any:
    sharding = jax.typeof(tracer).sharding if hasattr(jax, "typeof") else None
    if sharding is None or not sharding.mesh.axis_names or sharding.mesh.auto_axes:
        raise Error(
            "the compiler has not yet chosen the sharding of this traced array. Show the function's result, or get "
            "the sharding from jax.debug.inspect_array_sharding."
        )
    return sharding


def leaves_of(tree: Any) -> Iterator[tuple[str, Any]]:
    for path, leaf in jax.tree_util.tree_flatten_with_path(tree)[0]:
        parts = [str(next((getattr(key, a) for a in ("key", "name", "idx") if hasattr(key, a)), key)) for key in path]
        # Flax keeps each array as the value of a box.
        if path[1:] and getattr(path[-1], "name", None) in ("value", "raw_value"):
            parts.pop()
        yield ".".join(parts), leaf
