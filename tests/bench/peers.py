"""Times one job of MindSpore or PyTorch, after the import, and prints the result as a line of JSON.

compare.py runs this with the Python that has the framework.
"""

import contextlib
import io
import json
import sys
import time
from collections.abc import Callable
from typing import Any

Result = dict[str, Any]


def best_seconds(work: Callable[[], object], runs: int = 3) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return min(once() for _ in range(runs))


def operator_lists(case: str) -> Result:
    import mindspore
    from mindspore.parallel._tensor import _transform_tensor_by_layout

    pair = json.loads(case)
    source, target = (tuple(pair[side] + [pair["shape"]]) for side in ("from", "to"))
    ranks = list(range(pair["devices"]))
    operators: list[int] = []

    def all_lists() -> None:
        operators[:] = [len(_transform_tensor_by_layout(source, target, ranks, rank)) for rank in ranks]

    return {"seconds": best_seconds(all_lists), "operators": sum(operators), "version": mindspore.__version__}


def needs(source: str, target: str, *ranks: str) -> Result:
    from mindspore.parallel import rank_list_for_transform

    needed = {}

    def all_ranks() -> None:
        needed.update({rank: sorted(map(int, rank_list_for_transform(int(rank), source, target))) for rank in ranks})

    return {"seconds": best_seconds(all_ranks, runs=2) / len(ranks), "needed": needed}


def read(path: str) -> Result:
    """The caller times the whole process."""
    import mindspore

    return {"entries": len(mindspore.parallel.build_searched_strategy(path))}


def draw(rows: str, columns: str, length: str) -> Result:
    import torch
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.tensor import Shard, empty
    from torch.distributed.tensor.debug import visualize_sharding
    from torch.testing._internal.distributed.fake_pg import FakeStore

    torch.distributed.init_process_group("fake", rank=0, world_size=int(rows) * int(columns), store=FakeStore())
    mesh = init_device_mesh("cpu", (int(rows), int(columns)))
    tensor = empty(int(length), int(length), device_mesh=mesh, placements=[Shard(0), Shard(1)])
    with contextlib.redirect_stdout(io.StringIO()):
        return {"seconds": best_seconds(lambda: visualize_sharding(tensor)), "version": torch.__version__}


def convert(weights: str, source: str, target: str, output: str) -> Result:
    from mindspore.parallel import transform_checkpoints

    return {"seconds": best_seconds(lambda: transform_checkpoints(weights, output, "net", source, target), runs=1)}


JOBS: dict[str, Callable[..., Result]] = {job.__name__: job for job in (operator_lists, needs, read, draw, convert)}

if __name__ == "__main__":
    print(json.dumps(JOBS[sys.argv[1]](*sys.argv[2:])))
