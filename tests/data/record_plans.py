"""Records what MindSpore does with random layout pairs, as JSON lines.

    python record_plans.py FOLDER COUNT

conversions.jsonl: the checkpoint converter's operators for one rank, and the values it gives that rank when the source
holds 0, 1, 2, ... as a real run would. rewritten.jsonl: the planner's operators with the rewriting pass on.
"""

import json
import math
import random
import sys
from pathlib import Path
from typing import Any

import numpy as np
from mindspore.parallel import _parallel_serialization as converter
from mindspore.parallel._tensor import _transform_tensor_by_layout

Layout = dict[str, Any]


def factors(product: int, most: int) -> list[int]:
    sizes = [1] * random.randint(1, most)
    for prime in range(2, product + 1):
        while product % prime == 0:
            sizes[random.randrange(len(sizes))] *= prime
            product //= prime
    return sizes


def axes_of(entry: int | list[int]) -> list[int]:
    return [axis for axis in (entry if isinstance(entry, list) else [entry]) if axis != -1]


def parts_of(layout: Layout) -> list[int]:
    return [math.prod(layout["dev_matrix"][-1 - axis] for axis in axes_of(entry)) for entry in layout["tensor_map"]]


def tile_of(layout: Layout, rank: int) -> list[int]:
    matrix = layout["dev_matrix"]
    coordinates = np.unravel_index(rank, matrix)
    tile = []
    for entry in layout["tensor_map"]:
        piece = 0
        for axis in axes_of(entry):
            piece = piece * matrix[-1 - axis] + int(coordinates[-1 - axis])
        tile.append(piece)
    return tile


def replicas_of(layout: Layout, rank: int) -> list[int]:
    ranks = range(math.prod(layout["dev_matrix"]))
    return [other for other in ranks if tile_of(layout, other) == tile_of(layout, rank)]


def shards_of(layout: Layout) -> int:
    return len(replicas_of(layout, 0)) if layout["size"] == -1 else max(layout["size"], 1)


def random_layout(devices: int, dims: int, plain: bool) -> Layout:
    matrix = factors(devices, 4)
    nested = not plain and random.random() < 0.3
    entries: list[list[int]] = [[] for _ in range(dims)]
    for axis in random.sample(range(len(matrix)), len(matrix)):
        dim = random.randint(0, dims)
        if dim < dims and (nested or not entries[dim]):
            entries[dim].append(axis)
    tensor_map = [(axes or [-1]) if nested else (axes or [-1])[0] for axes in entries]
    layout: Layout = {"dev_matrix": matrix, "tensor_map": tensor_map}
    if plain:
        return layout
    group = replicas_of(layout, 0)
    sharded = len(group) > 1 and random.random() < 0.6
    layout["step"] = group[-1] // (len(group) - 1) if sharded else 0
    layout["size"] = (
        random.choice([-1] + [n for n in range(2, len(group) + 1) if len(group) % n == 0]) if sharded else 0
    )
    return layout


def held(whole: np.ndarray, layout: Layout, rank: int) -> np.ndarray:
    block = whole
    for dim, (parts, piece) in enumerate(zip(parts_of(layout), tile_of(layout, rank), strict=True)):
        block = np.split(block, parts, dim)[piece]
    shards = shards_of(layout)
    return np.split(block, shards)[replicas_of(layout, rank).index(rank) % shards]


def convert(source: Layout, target: Layout, shape: list[int], rank: int) -> dict[str, Any]:
    whole = np.arange(math.prod(shape), dtype=np.int32).reshape(shape)
    ranks = range(math.prod(source["dev_matrix"]))
    seen: dict[int, Any] = {}
    build_stack = converter._generate_transform_operator_stack

    def watch(operators: dict[int, Any], own_rank: int) -> Any:
        seen.update(operators)
        return build_stack(operators, own_rank)

    def strategy(layout: Layout) -> dict[str, list[Any]]:
        return {"w": [layout["dev_matrix"], layout["tensor_map"], [], 0, layout["step"], layout["size"]]}

    converter._generate_transform_operator_stack = watch
    try:
        result = converter._transform_parallel_checkpoint(
            rank,
            {"w": {r: held(whole, source, r) for r in ranks}},
            {"w": dict.fromkeys(ranks, (True, False))},
            strategy(source),
            strategy(target),
            {"w": dict.fromkeys(ranks, "Int32")},
        )
    except ValueError:
        return {"refused": True}
    finally:
        converter._generate_transform_operator_stack = build_stack
    return {
        "operators": seen[rank],
        "needed_ranks": sorted({int(r) % len(ranks) for r in seen}),
        "values": result[0]["data"].asnumpy().ravel().tolist(),
    }


def conversion() -> dict[str, Any]:
    while True:
        counts = random.choice([[1, 2, 4, 8, 8, 16], [8], [2, 3, 4, 6, 12, 12], [12, 24]])
        dims = random.randint(1, 3)
        source, target = (random_layout(random.choice(counts), dims, plain=False) for _ in range(2))
        grains = [[parts_of(side)[0] * shards_of(side), *parts_of(side)[1:]] for side in (source, target)]
        shape = [math.lcm(*pair) * random.choice([1, 1, 2]) for pair in zip(*grains, strict=True)]
        if math.prod(shape) <= 48 * math.prod(grains[1]):
            rank = random.randrange(math.prod(target["dev_matrix"]))
            return {"from": source, "to": target, "shape": shape, "rank": rank} | convert(source, target, shape, rank)


def rewriting() -> dict[str, Any]:
    devices = random.choice([4, 8, 8, 12, 16, 32, 64])
    dims = random.randint(1, 4)
    source, target = (random_layout(devices, dims, plain=True) for _ in range(2))
    shape = [
        math.lcm(*pair) * random.choice([1, 1, 2, 3]) for pair in zip(parts_of(source), parts_of(target), strict=True)
    ]
    source["shape"] = target["shape"] = shape
    if random.random() < 0.2:
        rest = factors(math.prod(shape) // math.prod(parts_of(target)), dims)
        target["shape"] = [
            parts * more for parts, more in zip(parts_of(target), (rest + [1] * dims)[:dims], strict=True)
        ]
    rank = random.randrange(devices)
    operators = _transform_tensor_by_layout(
        tuple(source.values()), tuple(target.values()), list(range(devices)), rank, True
    )
    return {"from": source, "to": target, "rank": rank, "operators": operators}


def main() -> None:
    folder, count = Path(sys.argv[1]), int(sys.argv[2])
    # The planner's answer for a pair without steps depends on whether any earlier pair had one.
    _transform_tensor_by_layout(([2], [0], [2]), ([2], [-1], [2]), [0, 1], 0)
    for name, record in (("conversions", conversion), ("rewritten", rewriting)):
        random.seed(1)
        lines = [json.dumps(record(), separators=(",", ":"), default=int) + "\n" for _ in range(count)]
        (folder / f"{name}.jsonl").write_text("".join(lines))


if __name__ == "__main__":
    main()
