"""Strategy files of Llama-like models, as MindSpore writes them for training with Adam, and a long graph."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

COLUMN = (0, -1)
ROW = (-1, 0)
NORM = (-1,)
LAYER = {
    "attention.wq.weight": COLUMN,
    "attention.wk.weight": COLUMN,
    "attention.wv.weight": COLUMN,
    "attention.wo.weight": ROW,
    "feed_forward.w1.weight": COLUMN,
    "feed_forward.w2.weight": ROW,
    "feed_forward.w3.weight": COLUMN,
    "attention_norm.weight": NORM,
    "ffn_norm.weight": NORM,
}


def varint(value: int) -> bytes:
    value %= 1 << 64
    groups = [(value >> shift) & 0x7F for shift in range(0, max(value.bit_length(), 1), 7)]
    return bytes([group | 0x80 for group in groups[:-1]] + groups[-1:])


def numbers(field: int, *values: int) -> bytes:
    return b"".join(varint(field << 3) + varint(value) for value in values)


def message(field: int, body: bytes) -> bytes:
    return varint(field << 3 | 2) + varint(len(body)) + body


@dataclass(frozen=True)
class Model:
    """It has 27 entries a layer, and 9 more."""

    layers: int
    dp: int
    tp: int
    stages: int = 1
    optimizer_shards: int = 0

    @property
    def devices(self) -> int:
        return self.dp * self.tp * self.stages

    def weights(self, stage: int) -> Iterator[tuple[str, tuple[int, ...]]]:
        if stage == 0:
            yield "model.tok_embeddings.embedding_weight", COLUMN
        for layer in range(self.layers * stage // self.stages, self.layers * (stage + 1) // self.stages):
            for name, tensor_map in LAYER.items():
                yield f"model.layers.{layer}.{name}", tensor_map
        if stage == self.stages - 1:
            yield "model.norm_out.weight", NORM
            yield "lm_head.weight", COLUMN

    def layout(self, tensor_map: tuple[int, ...]) -> bytes:
        shards = 0 if tensor_map == NORM else self.optimizer_shards
        return (
            message(1, numbers(1, self.dp, self.tp))
            + message(2, numbers(1, *tensor_map))
            + message(3, b"")
            + message(4, b"")
            + numbers(5, 0)
            + numbers(6, self.tp if shards else 0)
            + numbers(7, shards)
        )

    def stage_file(self, stage: int) -> bytes:
        operators, entries = [], []
        for name, tensor_map in self.weights(stage):
            if tensor_map != NORM:
                splits = [self.tp if axis == 0 else 1 for axis in tensor_map]
                inputs = message(2, numbers(1, self.dp, splits[1])) + message(2, numbers(1, *splits))
                strategy = message(2, numbers(1, stage) + inputs)
                operators.append(message(2, message(1, f"MatMul_{name}".encode()) + strategy))
            layout = message(2, self.layout(tensor_map))
            entries += [message(3, message(1, (kind + name).encode()) + layout) for kind in ("", "adam_m.", "adam_v.")]
        return numbers(1, 1) + b"".join(operators + entries)

    def write_file(self, path: Path) -> Path:
        path.write_bytes(self.stage_file(0))
        return path

    def write_folder(self, folder: Path) -> Path:
        folder.mkdir()
        for stage in range(self.stages):
            content = self.stage_file(stage)
            for rank in range(stage * self.dp * self.tp, (stage + 1) * self.dp * self.tp):
                (folder / f"ckpt_strategy_rank_{rank}.ckpt").write_bytes(content)
        return folder


def write_chain(path: Path, length: int) -> Path:
    """A graph file in which every edge changes the layout."""
    tensors: dict[str, object] = {"n0": {"shape": [64, 64]}}
    operators = []
    for index in range(1, length, 2):
        tensors[f"w{index}"] = {"shape": [64, 64], "parameter": True}
        operators += [
            {
                "name": f"n{index}",
                "op": "MatMul",
                "inputs": [f"n{index - 1}", f"w{index}"],
                "strategy": [[2, 4], [4, 1]],
            },
            {"name": f"n{index + 1}", "op": "ReLU", "inputs": [f"n{index}"], "strategy": [[8, 1]]},
        ]
    path.write_text(json.dumps({"devices": 8, "tensors": tensors, "operators": operators}))
    return path
