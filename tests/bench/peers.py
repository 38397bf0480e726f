"""Times one job of MindSpore, PyTorch or JAX, after the import, and prints the result as a line of JSON.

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


def sharded_dtensor(rows: int, columns: int, length: int) -> Any:
    import torch
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.tensor import Shard, empty
    from torch.testing._internal.distributed.fake_pg import FakeStore

    torch.distributed.init_process_group("fake", rank=0, world_size=rows * columns, store=FakeStore())
    return empty(length, length, device_mesh=init_device_mesh("cpu", (rows, columns)), placements=[Shard(0), Shard(1)])


def printing_seconds(work: Callable[[], object]) -> float:
    with contextlib.redirect_stdout(io.StringIO()):
        return best_seconds(work)


def draw(rows: str, columns: str, length: str) -> Result:
    import torch
    from torch.distributed.tensor.debug import visualize_sharding

    tensor = sharded_dtensor(int(rows), int(columns), int(length))
    return {"seconds": printing_seconds(lambda: visualize_sharding(tensor)), "version": torch.__version__}


def beside_show(array: Any, visualize: Callable[[Any], object], version: str) -> Result:
    import shardscope

    ours = best_seconds(lambda: shardscope.show(array)._repr_svg_())
    return {"ours": ours, "seconds": printing_seconds(lambda: visualize(array)), "version": version}


def show_dtensor() -> Result:
    import torch
    from torch.distributed.tensor.debug import visualize_sharding

    return beside_show(sharded_dtensor(64, 64, 4096), visualize_sharding, torch.__version__)


def show_array() -> Result:
    import jax

    jax.config.update("jax_num_cpu_devices", 4096)
    sharding = jax.NamedSharding(jax.make_mesh((64, 64), ("x", "y")), jax.P("x", "y"))
    array = jax.device_put(jax.numpy.zeros((4096, 4096)), sharding)
    return beside_show(array, jax.debug.visualize_array_sharding, jax.__version__)


def large_program(path: str) -> Result:
    """Writes a module of 100 MB, made of copies of a real training step, and times jaxlib's parser on it."""
    import re

    import jax
    from jax._src.lib import xla_client

    jax.config.update("jax_num_cpu_devices", 8)
    mesh = jax.sharding.Mesh([jax.devices()[:2], jax.devices()[2:4]], ("fsdp", "tp"))

    def array(*spec: str | None) -> Any:
        return jax.ShapeDtypeStruct((2048, 2048), "bfloat16", sharding=jax.NamedSharding(mesh, jax.P(*spec)))

    def loss(layers: Any, x: Any) -> Any:
        for up, down in layers:
            x = x + jax.nn.gelu(jax.nn.standardize(x) @ up) @ down
        return x.sum()

    layers = [(array("fsdp", "tp"), array("tp", "fsdp"))] * 4
    text = jax.jit(jax.grad(loss)).lower(layers, array("fsdp")).compile().as_text()
    head, body = text.split("\n%", 1)
    body, entry = ("%" + body).split("\nENTRY ")
    name = entry.split()[0]
    arguments = re.findall(r"(%\S+) = (\S+) parameter\((\d+)\)", entry)
    arguments.sort(key=lambda found: int(found[2]))
    result = re.findall(r"ROOT %\S+ = (.*?) [a-z-]+\(", entry)[0]
    copies = range(100_000_000 // len(text) + 1)
    with open(path, "w") as file:
        file.write(head + "\n")
        for copy in copies:
            file.write(re.sub(r"(%[\w.-]+)", rf"\1_{copy}", f"{body}\n{entry}"))
        file.write("ENTRY %all_spmd {\n")
        file.writelines(f"  {each} = {kind} parameter({number})\n" for each, kind, number in arguments)
        passed = ", ".join(each for each, _, _ in arguments)
        file.writelines(f"  %call_{copy} = {result} call({passed}), to_apply={name}_{copy}\n" for copy in copies)
        file.write("}\n")
    with open(path) as file:
        whole = file.read()
    seconds = best_seconds(lambda: xla_client.hlo.hlo_module_from_text(whole), runs=1)
    return {"seconds": seconds, "version": jax.__version__}


def convert(weights: str, source: str, target: str, output: str) -> Result:
    from mindspore.parallel import transform_checkpoints

    return {"seconds": best_seconds(lambda: transform_checkpoints(weights, output, "net", source, target), runs=1)}


JOBS: dict[str, Callable[..., Result]] = {
    job.__name__: job for job in (operator_lists, needs, read, draw, show_dtensor, show_array, large_program, convert)
}

if __name__ == "__main__":
    print(json.dumps(JOBS[sys.argv[1]](*sys.argv[2:])))
