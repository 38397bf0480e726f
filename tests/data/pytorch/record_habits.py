"""Records how people's scripts save with PyTorch 2.16 and transformers 5.27: python record_habits.py FOLDER"""

import sys
import tempfile
from collections import OrderedDict, defaultdict, deque
from pathlib import Path
from types import SimpleNamespace

import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
from torch.distributed.checkpoint.state_dict import get_optimizer_state_dict
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import Replicate, Shard, distribute_tensor
from torch.distributed.tensor._dtensor_spec import DTensorSpec, ShardOrderEntry
from torch.distributed.tensor._redistribute import redistribute_local_tensor
from transformers import GPTNeoXConfig, GPTNeoXForCausalLM


def record_wrapped(folder: Path) -> None:
    """A model of a family without a table, under two keys and beside a counter."""
    torch.manual_seed(0)
    sizes = {"vocab_size": 4, "hidden_size": 4, "intermediate_size": 2, "num_hidden_layers": 0}
    model = GPTNeoXForCausalLM(GPTNeoXConfig(**sizes, num_attention_heads=1, rotary_pct=1.0, rotary_emb_base=500))
    model.save_pretrained(folder / "neox", save_original_format=False)
    dcp.save({"state": {"model": model.state_dict()}, "step": torch.tensor(3)}, checkpoint_id=str(folder / "wrapped"))


def record_containers(folder: Path) -> None:
    """Tensor n holds n twice."""
    held = [torch.full((2,), float(number)) for number in range(5)]
    entries = {"pair": (0.1, held[0]), "object": SimpleNamespace(w=held[1]), "queue": deque([held[2]]), "rate": [1, 2]}
    dcp.save(entries, checkpoint_id=str(folder / "containers"))
    (folder / "container_ranks").mkdir()
    more = {"default": defaultdict(dict, w=held[3]), "mixed": ["text", held[4]]}
    torch.save(entries | more, folder / "container_ranks" / "model_world_size_1_rank_0.pt")


def record_optimizers(folder: Path) -> None:
    model = torch.nn.Sequential(OrderedDict(a=torch.nn.Linear(2, 2, False), b=torch.nn.Linear(2, 2, False)))
    optimizers = {"optimizer_state_dict": torch.optim.RMSprop, "opt": torch.optim.Adagrad}
    entries = {"model": model.state_dict()}
    for key, kind in optimizers.items():
        entries[key] = {"state": get_optimizer_state_dict(model, kind(model.parameters()))["state"]}
    dcp.save(entries, checkpoint_id=str(folder / "optimizers"))


def record_order(rank: int, folder: Path, store: str) -> None:
    """The numbers 0 to 7, which the second axis of the mesh cuts first."""
    dist.init_process_group("gloo", init_method=f"file://{store}/store", rank=rank, world_size=4)
    mesh = init_device_mesh("cpu", (2, 2), mesh_dim_names=("dp", "tp"))
    whole = distribute_tensor(torch.arange(8.0), mesh, [Replicate(), Replicate()])
    spec = DTensorSpec(mesh, (Shard(0), Shard(0)), whole._spec.tensor_meta, (ShardOrderEntry(0, (1, 0)),))
    local = redistribute_local_tensor(whole.to_local(), whole._spec, spec)
    (folder / "order").mkdir(exist_ok=True)
    weights = {"w": type(whole)(local, spec, requires_grad=False)}
    torch.save(weights, folder / "order" / f"model_world_size_4_rank_{rank}.pt")
    dist.destroy_process_group()


if __name__ == "__main__":
    output = Path(sys.argv[1])
    for record in (record_wrapped, record_containers, record_optimizers):
        record(output)
    with tempfile.TemporaryDirectory() as scratch:
        torch.multiprocessing.spawn(record_order, (output, scratch), nprocs=4)
