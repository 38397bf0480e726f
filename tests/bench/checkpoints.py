"""Checkpoints of random bytes: runs whose tensors are all cut in one way, and Hugging Face folders."""

import json
import math
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from models import ROW, message, numbers

Shapes = dict[str, tuple[int, ...]]

NOISE = os.urandom(64 << 20)


def write_safetensors(path: Path, shapes: Shapes, dtype: str, seed: int) -> None:
    """The same seed gives the same values."""
    header, end = {}, 0
    for name, shape in shapes.items():
        begin, end = end, end + math.prod(shape) * {"F32": 4, "BF16": 2}[dtype]
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": [begin, end]}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    noise = memoryview(NOISE)[seed * 4004 :]
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        for done in range(0, end, len(noise)):
            file.write(noise[: end - done])


@dataclass(frozen=True)
class Run:
    """Equal float32 matrices on a mesh of dp by tp. `tensor_map` says whether tp cuts their rows or their columns."""

    tensors: int
    shape: tuple[int, int]
    tensor_map: tuple[int, int]
    dp: int
    tp: int

    def names(self) -> Iterator[str]:
        return (f"layers.{number}.weight" for number in range(self.tensors))

    def write_strategy(self, path: Path) -> Path:
        lists = message(1, numbers(1, self.dp, self.tp)) + message(2, numbers(1, *self.tensor_map))
        layout = message(2, lists + message(3, b"") + message(4, b"") + numbers(5, 0) + numbers(6, 0) + numbers(7, 0))
        operator = message(2, message(1, b"MatMul") + message(2, numbers(1, 0)))
        entries = b"".join(message(3, message(1, name.encode()) + layout) for name in self.names())
        path.write_bytes(numbers(1, 1) + operator + entries)
        return path

    def write(self, folder: Path, target_tp: int) -> tuple[Path, Path, Path]:
        """Returns the weights, their strategy, and the strategy of a target without dp."""
        rows, columns = self.shape
        tile = (rows, columns // self.tp) if self.tensor_map == ROW else (rows // self.tp, columns)
        for rank in range(self.dp * self.tp):
            path = folder / f"weights/rank_{rank}/net_rank_{rank}-1_10.safetensors"
            write_safetensors(path, dict.fromkeys(self.names(), tile), "F32", rank % self.tp)
        target = replace(self, dp=1, tp=target_tp).write_strategy(folder / "target.ckpt")
        return folder / "weights", self.write_strategy(folder / "strategy.ckpt"), target


def write_qwen3(folder: Path, layers: int, experts: int, shrink: int = 1) -> Path:
    """With the layers of Qwen3-8B, or with experts those of Qwen3-30B-A3B, in bfloat16. `shrink` divides the widths."""
    hidden, kv_heads, width = (2048, 4, 768) if experts else (4096, 8, 12288)
    heads, head, vocabulary = 32, 128 // shrink, 8192
    hidden, width = hidden // shrink, width // shrink
    mlp = {"gate_proj": (width, hidden), "up_proj": (width, hidden), "down_proj": (hidden, width)}
    layer: Shapes = {
        "input_layernorm": (hidden,),
        "post_attention_layernorm": (hidden,),
        "self_attn.q_norm": (head,),
        "self_attn.k_norm": (head,),
        "self_attn.q_proj": (heads * head, hidden),
        "self_attn.k_proj": (kv_heads * head, hidden),
        "self_attn.v_proj": (kv_heads * head, hidden),
        "self_attn.o_proj": (hidden, heads * head),
    }
    config: dict[str, object] = {
        "model_type": "qwen3_moe" if experts else "qwen3",
        "vocab_size": vocabulary,
        "hidden_size": hidden,
        "num_hidden_layers": layers,
        "num_attention_heads": heads,
        "num_key_value_heads": kv_heads,
        "head_dim": head,
        "moe_intermediate_size" if experts else "intermediate_size": width,
    }
    if experts:
        config["num_experts"] = experts
        layer["mlp.gate"] = (experts, hidden)
    for prefix in [f"mlp.experts.{number}" for number in range(experts)] or ["mlp"]:
        layer |= {f"{prefix}.{name}": shape for name, shape in mlp.items()}
    shapes: Shapes = {"model.embed_tokens": (vocabulary, hidden), "lm_head": (vocabulary, hidden)}
    shapes["model.norm"] = (hidden,)
    shapes |= {f"model.layers.{number}.{name}": shape for number in range(layers) for name, shape in layer.items()}
    write_safetensors(folder / "model.safetensors", {f"{name}.weight": shapes[name] for name in shapes}, "BF16", 0)
    (folder / "config.json").write_text(json.dumps(config))
    return folder
