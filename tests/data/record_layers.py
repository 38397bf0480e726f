"""Writes layers.jsonl: the collectives that PyTorch runs in one Llama layer, forward and backward.

The process group is fake, so it needs no accelerator. Q, K and V share one weight, and so do gate and up.
"""

import json
from pathlib import Path

import torch
from torch import nn
from torch.distributed.algorithms._checkpoint.checkpoint_wrapper import checkpoint_wrapper
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard
from torch.distributed.tensor import DTensor, Replicate, Shard
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, SequenceParallel, parallelize_module
from torch.testing._internal.distributed.fake_pg import FakeStore
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

HIDDEN, WIDTH, HEADS, KV_HEADS, HEAD, TOKENS = 128, 320, 8, 4, 16, 48
CONFIG = {
    "model_type": "llama",
    "num_hidden_layers": 2,
    "hidden_size": HIDDEN,
    "intermediate_size": WIDTH,
    "num_attention_heads": HEADS,
    "num_key_value_heads": KV_HEADS,
    "vocab_size": 256,
}
# Replicas, shards, tp, sequence parallelism and recomputation.
JOBS = (
    (1, 1, 2, False, False),
    (1, 1, 4, False, False),
    (1, 1, 4, True, False),
    (1, 4, 1, False, False),
    (1, 2, 4, True, False),
    (2, 4, 2, False, False),
    (1, 2, 2, True, True),
    (1, 1, 2, False, True),
)
KINDS = {"allgather": "all-gather", "reducescatter": "reduce-scatter", "allreduce": "all-reduce"}


class Layer(nn.Module):
    def __init__(self, tp):
        super().__init__()
        self.tp = tp
        self.first_norm, self.second_norm = nn.RMSNorm(HIDDEN), nn.RMSNorm(HIDDEN)
        self.qkv = nn.Linear(HIDDEN, (HEADS + 2 * KV_HEADS) * HEAD, bias=False)
        self.output = nn.Linear(HEADS * HEAD, HIDDEN, bias=False)
        self.up = nn.Linear(HIDDEN, 2 * WIDTH, bias=False)
        self.down = nn.Linear(WIDTH, HIDDEN, bias=False)

    def forward(self, x):
        heads = self.qkv(self.first_norm(x)).view(1, TOKENS, -1, HEAD).transpose(1, 2)
        q, k, v = heads.split([HEADS // self.tp, KV_HEADS // self.tp, KV_HEADS // self.tp], 1)
        attended = nn.functional.scaled_dot_product_attention(q, k, v, enable_gqa=True)
        x = x + self.output(attended.transpose(1, 2).flatten(2))
        gate, up = self.up(self.second_norm(x)).chunk(2, -1)
        return x + self.down(nn.functional.silu(gate) * up)


class Recorder(TorchDispatchMode):
    """Lists each collective with the axis of its group, and the bytes of its whole buffer."""

    def __init__(self, mesh):
        super().__init__()
        self.axes = {mesh.get_group(name).group_name: name for name in mesh.mesh_dim_names if mesh[name].size() > 1}
        self.seen = []

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        if DTensor in types:
            return NotImplemented
        result = operator(*args, **(kwargs or {}))
        name = str(operator).replace("_", "")
        for word, kind in KINDS.items():
            if word in name and "c10d" in name:
                # FSDP passes the group itself, and DTensor passes its name last.
                boxed = next((each for each in args if isinstance(each, torch.ScriptObject)), None)
                group = torch.distributed.ProcessGroup.unbox(boxed).group_name if boxed is not None else args[-1]
                buffer = max(each.nbytes for each in tree_leaves((args, result)) if isinstance(each, torch.Tensor))
                self.seen.append([kind, self.axes[group], buffer])
        return result


def record(replicas, shards, tp, by_sequence, recomputes):
    torch.distributed.init_process_group("fake", rank=0, world_size=replicas * shards * tp, store=FakeStore())
    mesh = init_device_mesh("cpu", (replicas, shards, tp), mesh_dim_names=("replicas", "shards", "tp"))
    layer = Layer(tp).to(torch.float32 if shards > 1 else torch.bfloat16)
    between = Shard(1) if by_sequence else Replicate()
    plan = {name: ColwiseParallel(input_layouts=between) for name in ("qkv", "up")}
    plan |= {name: RowwiseParallel(output_layouts=between) for name in ("output", "down")}
    if by_sequence:
        plan |= {name: SequenceParallel(use_local_output=True) for name in ("first_norm", "second_norm")}
    if tp > 1:
        parallelize_module(layer, mesh["tp"], plan)
    if recomputes:
        layer = checkpoint_wrapper(layer, early_stop=False)
    if shards > 1:
        data = mesh["replicas", "shards"] if replicas > 1 else mesh["shards"]
        policy = MixedPrecisionPolicy(torch.bfloat16, torch.float32)
        fully_shard(layer, mesh=data, mp_policy=policy, reshard_after_forward=True)
    x = torch.ones(1, TOKENS // (tp if by_sequence else 1), HIDDEN, dtype=torch.bfloat16, requires_grad=True)
    with Recorder(mesh) as forward:
        loss = layer(x).sum()
    with Recorder(mesh) as backward:
        loss.backward()
    torch.distributed.destroy_process_group()
    training = {
        "degrees": f"dp={replicas * shards}, tp={tp}, replicas={replicas}",
        "sequence": TOKENS,
        "sequence_parallel": by_sequence,
        "recompute": recomputes,
        "trainer": "fsdp",
    }
    return {"config": CONFIG, "training": training, "forward": forward.seen, "backward": backward.seen}


if __name__ == "__main__":
    Path(__file__).with_name("layers.jsonl").write_text("".join(json.dumps(record(*job)) + "\n" for job in JOBS))
