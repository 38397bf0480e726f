"""Writes trainers/NAME: a tiny checkpoint, and whole.safetensors, which its own library read back from it.

    python record_trainers.py NAME...

zero2 and zero3 need DeepSpeed 0.20, bin needs PyTorch 2.16, and all three need transformers 5.27.
titan_llama and titan_moe also need torchtitan 0.4. Its adapter gives their whole.safetensors Hugging Face's names.
titan2_llama and titan2_moe need torchtitan 0.2 instead, and titan3_llama and titan3_moe need 0.3.
orbax needs JAX, Orbax 0.12 and safetensors. Each imports only what it needs, and none needs an accelerator.
"""

import os
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

RANKS = 2


def tiny_llama() -> Any:
    """The head is tied. Some tensors have an odd size, so that ZeRO pads them."""
    import torch
    from transformers import LlamaConfig, LlamaForCausalLM

    torch.manual_seed(0)
    sizes = {"vocab_size": 11, "hidden_size": 7, "intermediate_size": 5, "num_hidden_layers": 1, "head_dim": 4}
    config = LlamaConfig(**sizes, num_attention_heads=1, tie_word_embeddings=True, architectures=["LlamaForCausalLM"])
    return LlamaForCausalLM(config)


def save_whole(tensors: dict[str, Any], folder: Path) -> None:
    """A tied weight is there under both names."""
    from safetensors.torch import save_file

    save_file({name: tensor.detach().clone() for name, tensor in tensors.items()}, folder / "whole.safetensors")


def train_rank(rank: int, stage: int, checkpoint: Path, store: str) -> None:
    """One real step in bf16, with two parameter groups."""
    os.environ.update(RANK=str(rank), LOCAL_RANK=str(rank), WORLD_SIZE=str(RANKS))
    import deepspeed
    import torch

    # Otherwise DeepSpeed compiles its own collectives.
    deepspeed.ops.__compatible_ops__["deepspeed_shm_comm"] = False
    torch.distributed.init_process_group("gloo", init_method=f"file://{store}/store", rank=rank, world_size=RANKS)
    model = tiny_llama()
    groups = [{"params": [weight for weight in model.parameters() if weight.dim() == count]} for count in (2, 1)]
    zero = {"stage": stage, "reduce_bucket_size": 1000}
    config = {"train_micro_batch_size_per_gpu": 1, "bf16": {"enabled": True}, "zero_optimization": zero}
    engine, *_ = deepspeed.initialize(model=model, optimizer=torch.optim.AdamW(groups), config=config)
    tokens = torch.arange(rank, rank + 8).unsqueeze(0)
    engine.backward(engine(input_ids=tokens, labels=tokens).loss)
    engine.step()
    engine.save_checkpoint(str(checkpoint))
    if rank == 0:
        model.config.save_pretrained(checkpoint)
    torch.distributed.destroy_process_group()


def record_zero(stage: int, folder: Path) -> None:
    os.environ["DS_ACCELERATOR"] = "cpu"
    import torch
    from deepspeed.utils.zero_to_fp32 import get_fp32_state_dict_from_zero_checkpoint

    checkpoint = folder / "checkpoint"
    with tempfile.TemporaryDirectory() as scratch:
        torch.multiprocessing.spawn(train_rank, (stage, checkpoint, scratch), nprocs=RANKS)
    # These are DeepSpeed's own code.
    for script in checkpoint.glob("*.py"):
        script.unlink()
    save_whole(get_fp32_state_dict_from_zero_checkpoint(str(checkpoint)), folder)


def record_bin(folder: Path) -> None:
    """transformers 5 still reads pytorch_model.bin, but no longer writes it."""
    import torch

    model, checkpoint = tiny_llama(), folder / "checkpoint"
    model.config.save_pretrained(checkpoint)
    torch.save(model.state_dict(), checkpoint / "pytorch_model.bin")
    save_whole(type(model).from_pretrained(checkpoint).state_dict(), folder)


def tiny_titan_2(has_experts: bool) -> tuple[Any, Any]:
    """A model of torchtitan 0.2, and its adapter for Hugging Face's names."""
    from dataclasses import replace

    from torchtitan.models import llama3, qwen3

    spec = (qwen3 if has_experts else llama3).get_train_spec()
    sizes = {"n_layers": 1, "dim": 16, "n_heads": 4, "n_kv_heads": 2, "vocab_size": 6}
    if has_experts:
        arguments = spec.model_args["debugmodel_moe"]
        experts = replace(arguments.moe_args, num_experts=3, top_k=2)
        arguments = replace(arguments, **sizes, head_dim=4, moe_inter_dim=6, moe_args=experts)
    else:
        arguments = replace(spec.model_args["debugmodel"], **sizes, multiple_of=6, ffn_dim_multiplier=0.1)
    return spec.model_cls(arguments), spec.state_dict_adapter(arguments, None)


def tiny_titan(release: int, has_experts: bool) -> tuple[Any, Any]:
    """The same for torchtitan 0.3 and 0.4."""
    from dataclasses import replace
    from importlib import import_module

    package = "torchtitan.models." + ("qwen3" if has_experts else "llama3")
    flavor = "debugmodel_moe" if has_experts else "debugmodel"
    sizes = {"n_layers": 1, "dim": 16, "n_heads": 4, "n_kv_heads": 2, "attn_backend": "flex"}
    experts = {"moe_hidden_dim": 6, "num_experts": 3, "top_k": 2, "head_dim": 4}
    if release == 3:
        flavors = import_module(package)
        config = flavors.model_registry(flavor).model
        experts["moe_comm_backend"] = "standard"
    else:
        flavors = import_module(package + ".flavors")
        config = flavors.build_model_config(flavor, parallelism=flavors.ParallelismConfig(), attn_backend="flex")
        sizes["enable_sp"] = experts["enable_ep"] = False
    rope = replace(config.layers[0].attention.rope, dim=4)
    if has_experts:
        layers = flavors._build_qwen3_moe_layers(**sizes, **experts, rope=rope)
    else:
        layers = flavors._build_llama3_layers(**sizes, hidden_dim=6, rope=rope)
    config = replace(
        config,
        dim=16,
        vocab_size=6,
        layers=layers,
        norm=replace(config.norm, normalized_shape=16),
        tok_embeddings=replace(config.tok_embeddings, num_embeddings=6, embedding_dim=16),
        lm_head=replace(config.lm_head, in_features=16, out_features=6),
    )
    names = import_module(package + ".state_dict_adapter")
    adapter = names.Qwen3StateDictAdapter if has_experts else names.Llama3StateDictAdapter
    return config.build(), adapter(config, None)


def titan_config_json(has_experts: bool) -> Any:
    from transformers import LlamaConfig, Qwen3MoeConfig

    sizes = {"vocab_size": 6, "hidden_size": 16, "num_hidden_layers": 1, "head_dim": 4, "tie_word_embeddings": False}
    sizes |= {"num_attention_heads": 4, "num_key_value_heads": 2}
    if has_experts:
        return Qwen3MoeConfig(**sizes, moe_intermediate_size=6, num_experts=3, num_experts_per_tok=2)
    return LlamaConfig(**sizes, intermediate_size=6)


def save_titan_rank(rank: int, release: int, has_experts: bool, folder: Path, store: str) -> None:
    """Three ranks cut the rows of each matrix, so that a cut falls inside a head."""
    import torch
    import torch.distributed.checkpoint as dcp
    from torch.distributed.tensor import Shard, distribute_tensor, init_device_mesh

    torch.distributed.init_process_group("gloo", init_method=f"file://{store}/store", rank=rank, world_size=3)
    torch.manual_seed(0)
    model, adapter = tiny_titan_2(has_experts) if release == 2 else tiny_titan(release, has_experts)
    whole = {name: torch.randn(weight.shape) for name, weight in model.state_dict().items()}
    mesh = init_device_mesh("cpu", (3,))
    cut = {name: distribute_tensor(weight, mesh, [Shard(max(0, weight.dim() - 2))]) for name, weight in whole.items()}
    os.chdir(folder)
    dcp.save(cut, checkpoint_id="checkpoint")
    if rank == 0:
        titan_config_json(has_experts).save_pretrained(folder / "checkpoint")
        save_whole({name: weight.contiguous() for name, weight in adapter.to_hf(whole).items()}, folder)
    torch.distributed.destroy_process_group()


def record_titan(release: int, has_experts: bool, folder: Path) -> None:
    import torch

    with tempfile.TemporaryDirectory() as store:
        torch.multiprocessing.spawn(save_titan_rank, (release, has_experts, folder, store), nprocs=3)


def record_orbax(folder: Path) -> None:
    """A mesh of 2 by 2. The embedding's chunks are too large to lie inside the tree's nodes."""
    import jax
    import numpy as np
    import orbax.checkpoint as ocp
    from jax.sharding import Mesh, NamedSharding, PartitionSpec
    from safetensors.numpy import save_file

    jax.config.update("jax_num_cpu_devices", 4)
    mesh = Mesh(np.array(jax.devices("cpu")).reshape(2, 2), ("data", "model"))
    random = np.random.default_rng(0)

    def array(shape: tuple[int, ...], *axes: str | tuple[str, ...] | None) -> Any:
        return jax.device_put(random.standard_normal(shape, np.float32), NamedSharding(mesh, PartitionSpec(*axes)))

    dense = {"kernel": array((4, 6), "data", "model"), "bias": array((8,), ("model", "data"))}
    tree = {"embedding": array((64, 24), None, "model"), "dense": dense, "scale": array((3,))}
    checkpoint = folder / "checkpoint"
    with ocp.StandardCheckpointer() as checkpointer:
        checkpointer.save(checkpoint, tree)
        checkpointer.wait_until_finished()
        leaves = jax.tree.leaves_with_path(checkpointer.restore(checkpoint, tree))
    whole = {jax.tree_util.keystr(path, simple=True, separator="."): np.asarray(leaf) for path, leaf in leaves}
    save_file(whole, folder / "whole.safetensors")
    for note in checkpoint.rglob("commit_success.txt"):
        note.write_text(note.read_text().replace(f"{folder}/", ""))


if __name__ == "__main__":
    records = {"zero2": partial(record_zero, 2), "zero3": partial(record_zero, 3)}
    records |= {"bin": partial(record_bin), "orbax": partial(record_orbax)}
    for prefix, release in (("titan2", 2), ("titan3", 3), ("titan", 4)):
        records[f"{prefix}_llama"] = partial(record_titan, release, False)
        records[f"{prefix}_moe"] = partial(record_titan, release, True)
    for name in sys.argv[1:]:
        output = Path(__file__).resolve().with_name("trainers") / name
        shutil.rmtree(output, ignore_errors=True)
        output.mkdir(parents=True)
        records[name](output)
