"""Records tiny real checkpoints of PyTorch 2.16 on four processes: python record.py FOLDER

FSDP2 runs over tensor parallelism on a mesh of 2 by 2. Element i of a weight, in row-major order, is 1000 * the
weight's number + i. Its exp_avg is 0.5 more. The zstd variant needs the package zstandard.
"""

import sys
import tempfile
from collections import OrderedDict
from pathlib import Path

import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
from torch.distributed.checkpoint._extension import ZStandard
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module


def record(rank: int, folder: Path, store: str) -> None:
    dist.init_process_group("gloo", init_method=f"file://{store}/store", rank=rank, world_size=4)
    mesh = init_device_mesh("cpu", (2, 2), mesh_dim_names=("fsdp", "tp"))
    layers = {"up": torch.nn.Linear(3, 8, False), "down": torch.nn.Linear(8, 3, False), "norm": torch.nn.RMSNorm(3)}
    model = torch.nn.Sequential(OrderedDict(layers))
    for number, weight in enumerate(model.parameters(), 1):
        weight.data = 1000.0 * number + torch.arange(weight.numel()).reshape(weight.shape)
    parallelize_module(model, mesh["tp"], {"up": ColwiseParallel(), "down": RowwiseParallel()})
    fully_shard(model, mesh=mesh["fsdp"])
    weights = model.state_dict()
    weights["turned"] = (4000.0 + torch.arange(24).reshape(2, 3, 4)).permute(2, 0, 1).contiguous().permute(1, 2, 0)

    optimizer = {"state": {"up.weight": {"exp_avg": weights["up.weight"] + 0.5}}, "param_groups": [{"lr": 0.1}]}
    dcp.save({**weights, "optimizer": optimizer}, checkpoint_id=str(folder / "dcp"))
    dcp.save(weights, storage_writer=dcp.FileSystemWriter(folder / "zstd", _extensions=[ZStandard()]))
    (folder / "ranks").mkdir(exist_ok=True)
    torch.save(weights, folder / "ranks" / f"model_world_size_4_rank_{rank}.pt")
    weights["turned"] = weights["turned"].contiguous()
    dcp.save(weights, storage_writer=dcp.HuggingFaceStorageWriter(str(folder / "shards"), save_distributed=True))
    dist.destroy_process_group()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        torch.multiprocessing.spawn(record, (Path(sys.argv[1]), scratch), nprocs=4)
