"""Reads the metadata of MindSpore's tensors. It is used only if the caller has imported MindSpore."""

from __future__ import annotations

import math
from typing import Any

import mindspore
from mindspore.communication import get_group_size

from ._error import Error
from ._metadata import Model, Tensor, mesh_text
from ._trees import leaves_of

STRATEGY_REMEDY = "Save the network's strategy file, and show that file."


class Reader:
    def tensor(self, value: Any, dimensions: int | None = None) -> Tensor | None:
        if isinstance(value, mindspore.Layout):
            return Tensor(layout_text(value))
        if not isinstance(value, mindspore.Tensor):
            return None
        shape, dtype = tuple(value.shape), str(value.dtype)
        # Reading the property `_dtensor_info` would add this attribute to the tensor.
        known = getattr(value, "_dist_tensor_info", None)
        if known is not None:
            # The tensor is this rank's slice.
            whole = tuple(length * pieces for length, pieces in zip(shape, known.sharding_strategy))
            return Tensor(layout_text(known.layout), whole, dtype)
        if getattr(value, "sliced", False) or hasattr(value, "placements"):
            raise Error("this tensor is one rank's slice, and only its network knows the layout. Show the network.")
        return Tensor(None, shape, dtype)

    def model(self, value: Any) -> Model | None:
        if not isinstance(value, mindspore.nn.Cell):
            found = [(name, self.tensor(leaf)) for name, leaf in leaves_of(value)]
            tensors = [(name, tensor) for name, tensor in found if tensor is not None and tensor.shape is not None]
            return Model(type(value).__name__, tensors) if tensors else None
        layouts = value.parameter_layout_dict
        if layouts and mindspore.get_auto_parallel_context("pipeline_stages") > 1:
            raise Error(f"a rank of a pipeline knows only the layouts of its own stage. {STRATEGY_REMEDY}")
        tensors = []
        for parameter in value.get_parameters():
            entry = layouts.get(parameter.name)
            tensor = compiled_tensor(parameter, entry) if entry and entry[1] else self.tensor(parameter)
            assert tensor is not None
            tensors.append((parameter.name, tensor))
        devices = max((math.prod(entry[0]) for entry in layouts.values()), default=None)
        return Model(type(value).__name__, tensors, None if devices is None else mesh_text(["rank"], [devices]))


def layout_text(layout: Any) -> str:
    try:
        described = dict(layout.to_dict())
    except ValueError:
        raise Error(
            'this Layout is only a mesh. Call it with the axes of a tensor, as in layout("dp", "None").'
        ) from None
    ranks = described.get("rank_list", [])
    if ranks == list(range(len(ranks))):
        described.pop("rank_list", None)
    return repr(described)


def compiled_tensor(parameter: Any, entry: Any) -> Tensor:
    """`entry` is the parameter's value in the `parameter_layout_dict` of a compiled network."""
    matrix, flat_map, _, field, is_uniform, optimizer_group, shape, local_view = entry[:8]
    if not is_uniform:
        raise Error(f"{parameter.name} is split by hand, and the network does not keep the sizes. {STRATEGY_REMEDY}")
    # The compiler views a dimension that several axes split as several dimensions.
    views = [(axis, length * (matrix[-1 - axis] if axis >= 0 else 1)) for axis, length in zip(flat_map, local_view)]
    tensor_map = []
    for length in shape:
        axes: list[int] = []
        covered = 1
        while views and (not axes or covered < length):
            axis, part = views.pop(0)
            axes.append(axis)
            covered *= part
        if covered != length or -1 in axes[:-1]:
            raise Error(f"the compiler's layout of {parameter.name} does not fit its shape. {STRATEGY_REMEDY}")
        tensor_map.append(axes)
    text = f"dev_matrix={list(matrix)} tensor_map={tensor_map}"
    if optimizer_group:
        text += f" opt_shard_size={get_group_size(optimizer_group)}"
    if field:
        text += f" field={field}"
    return Tensor(text, tuple(shape), str(parameter.dtype))
