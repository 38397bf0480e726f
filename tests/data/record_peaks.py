"""Writes peaks.jsonl: the peak of live tensors in two real training steps, by PyTorch's FSDP2 memory tracker.

The tensors and the process group are fake, so it needs no accelerator. It needs torch, transformers and peft.
"""

import json
from collections import Counter
from functools import partial
from pathlib import Path

import peft
import torch
import transformers
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.distributed._tools.fsdp2_mem_tracker import FSDPMemTracker
from torch.distributed.algorithms._checkpoint.checkpoint_wrapper import checkpoint_wrapper
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard
from torch.testing._internal.distributed.fake_pg import FakeStore
from torch.utils.checkpoint import CheckpointPolicy, create_selective_checkpoint_contexts

KEYS = ("model_type", "num_hidden_layers", "hidden_size", "intermediate_size", "num_attention_heads")
MORE_KEYS = ("num_key_value_heads", "head_dim", "vocab_size", "tie_word_embeddings")
SMALL = ("qwen3", 28, 2048, 6144, 16, 8, 128, 151936, True)
LARGE = ("qwen3", 36, 4096, 12288, 32, 8, 128, 151936, False)
LLAMA = ("llama", 28, 3072, 8192, 24, 8, 128, 128256, True)
NARROW = ("llama", 40, 5120, 13824, 40, 40, 128, 32000, False)
# The model, the shards and the replicas, and then the keys of a scene's "training".
JOBS = (
    (SMALL, 8, 1, {"micro_batch_size": 2, "sequence": 2048}),
    (SMALL, 4, 2, {"sequence": 1024, "recompute": True}),
    (LLAMA, 4, 1, {"sequence": 4096, "micro_batches": 2}),
    (LLAMA, 8, 1, {"sequence": 8192, "selective_recompute": True}),
    (LARGE, 8, 1, {"sequence": 8192, "recompute_layers": 20}),
    (LARGE, 4, 1, {"sequence": 2048, "lora": 8}),
    (NARROW, 8, 4, {"sequence": 4096, "micro_batches": 2, "recompute": True}),
    (NARROW, 16, 1, {"sequence": 4096, "micro_batch_size": 2, "selective_recompute": True}),
    (LLAMA, 1, 1, {"sequence": 4096, "lora": 32}),
)


def keep_every_other_product(products: Counter[bool], context, operator, *_args, **_kwargs) -> CheckpointPolicy:
    keep = "scaled_dot_product" in str(operator)
    if operator == torch.ops.aten.mm.default:
        products[context.is_recompute] += 1
        keep = products[context.is_recompute] % 2 == 1
    return CheckpointPolicy.MUST_SAVE if keep else CheckpointPolicy.PREFER_RECOMPUTE


def selective_contexts():
    return create_selective_checkpoint_contexts(partial(keep_every_other_product, Counter()))


def sharded_model(config: dict, mesh, job: dict) -> torch.nn.Module:
    dtype = torch.bfloat16 if "lora" in job else torch.float32
    with torch.device("meta"):
        model = transformers.AutoModelForCausalLM.from_config(
            transformers.AutoConfig.for_model(**config, use_cache=False), dtype=dtype
        )
        if "lora" in job:
            peft.inject_adapter_in_model(peft.LoraConfig(r=job["lora"], target_modules="all-linear"), model)
    for module in model.modules():
        for name, value in module.named_parameters(recurse=False):
            kind = torch.float32 if value.requires_grad else dtype
            setattr(module, name, torch.nn.Parameter(torch.empty(value.shape, dtype=kind), value.requires_grad))
        for name, value in module.named_buffers(recurse=False):
            setattr(module, name, torch.empty(value.shape))
    model.tie_weights()
    # On one device, the adapters compute in f32, as they do without FSDP.
    policy = MixedPrecisionPolicy(torch.bfloat16, torch.float32) if mesh.size() > 1 else MixedPrecisionPolicy()
    layers = model.model.layers
    for index in range(len(layers)):
        if job.get("recompute") or index < job.get("recompute_layers", 0):
            layers[index] = checkpoint_wrapper(layers[index])
        elif job.get("selective_recompute"):
            layers[index] = checkpoint_wrapper(layers[index], context_fn=selective_contexts)
        fully_shard(layers[index], mesh=mesh, mp_policy=policy)
    return fully_shard(model, mesh=mesh, mp_policy=policy).train()


def record(sizes: tuple, shards: int, replicas: int, job: dict) -> dict:
    config = dict(zip(KEYS + MORE_KEYS, sizes, strict=True))
    torch.distributed.init_process_group("fake", rank=0, world_size=shards * replicas, store=FakeStore())
    shape, names = ((replicas, shards), ("replicas", "shards")) if replicas > 1 else ((shards,), ("shards",))
    mesh = init_device_mesh("cpu", shape, mesh_dim_names=names)
    with FakeTensorMode(allow_non_fake_inputs=True):
        model = sharded_model(config, mesh, job)
        trained = [weight for weight in model.parameters() if weight.requires_grad]
        optimizer = torch.optim.AdamW(trained, foreach=False)
        tokens = torch.zeros(job.get("micro_batch_size", 1), job["sequence"], dtype=torch.long)
        with FSDPMemTracker(model, optimizer) as tracker:
            for _step in range(2):
                for _batch in range(job.get("micro_batches", 1)):
                    # Without a mask, attention is causal and keeps no scores.
                    masks = {"full_attention": None} if config["model_type"] == "qwen3" else None
                    model(input_ids=tokens, labels=tokens, attention_mask=masks).loss.backward()
                    tracker.reset_mod_stats()
                optimizer.step()
                optimizer.zero_grad()
        peak = tracker.get_tracker_snapshot("peak")[torch.device("cpu")]["Total"]
    torch.distributed.destroy_process_group()
    training = {"degrees": f"dp={shards * replicas},replicas={replicas}", "trainer": "fsdp", "kernels": "plain", **job}
    return {"config": config, "training": training, "trained": sum(weight.numel() for weight in trained), "peak": peak}


if __name__ == "__main__":
    lines = [json.dumps(record(*job)) + "\n" for job in JOBS]
    Path(__file__).with_name("peaks.jsonl").write_text("".join(lines))
