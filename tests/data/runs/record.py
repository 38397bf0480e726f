"""Records two tiny real runs of one model, and MindSpore's conversion from the first to the second.

Each rank is a dry run of MindSpore 2.10, which needs no devices:

    MS_SIMULATION_LEVEL=0 RANK_SIZE=4 RANK_ID=0..3 python record.py train FOLDER
    MS_SIMULATION_LEVEL=0 RANK_SIZE=2 RANK_ID=0..1 python record.py serve FOLDER
    python record.py convert FOLDER

Element [row, column] of a tensor is FIRST_VALUE[name] + 10 * row + column.
"""

import os
import sys
from pathlib import Path
from typing import Any

import mindspore as ms
import numpy as np
from mindspore import nn, ops
from mindspore.common.api import _cell_graph_executor
from mindspore.communication import init

FIRST_VALUE = {"up": 1000, "down": 2000, "moments.up": 3000, "moments.down": 4000}


def values(name: str, shape: tuple[int, int]) -> Any:
    rows, columns = np.indices(shape)
    return ms.Tensor((FIRST_VALUE[name] + 10 * rows + columns).astype(np.float32))


class Mlp(nn.Cell):
    """A column-parallel product, then a row-parallel one."""

    def __init__(self, dp: int, tp: int) -> None:
        super().__init__()
        self.up = ms.Parameter(values("up", (4, 8)), name="up")
        self.down = ms.Parameter(values("down", (8, 4)), name="down")
        self.widen = ops.MatMul().shard(((dp, 1), (1, tp)))
        self.narrow = ops.MatMul().shard(((dp, tp), (tp, 1)))

    def construct(self, x: Any) -> Any:
        return self.narrow(self.widen(x, self.up), self.down)


def compile_rank(training: bool, folder: Path) -> None:
    rank = int(os.environ["RANK_ID"])
    strategy = folder / "strategy" / f"rank_{rank}.{'ckpt' if training else 'json'}"
    weights = folder / "checkpoint" / f"rank_{rank}"
    for made in (strategy.parent, weights):
        made.mkdir(parents=True, exist_ok=True)
    ms.set_context(mode=ms.GRAPH_MODE, device_target="GPU")
    init()
    ms.set_auto_parallel_context(
        parallel_mode="semi_auto_parallel",
        full_batch=True,
        strategy_ckpt_config={"save_file": str(strategy)},
        enable_parallel_optimizer=training,
        parallel_optimizer_config={"parallel_optimizer_threshold": 0},
    )
    cell = Mlp(2 if training else 1, 2)
    if training:
        optimizer = nn.Momentum(cell.trainable_params(), 0.1, 0.9)
        for state in optimizer.moments:
            state.set_data(values(state.name, state.shape))
        cell = nn.TrainOneStepCell(cell, optimizer)
    _cell_graph_executor.compile(cell.set_train(), ms.Tensor(np.zeros((4, 4), np.float32)))
    container = "ckpt" if training else "safetensors"
    ms.save_checkpoint(cell, str(weights / f"mlp-1_1.{container}"), False, crc_check=True, format=container)


def main(name: str, folder: Path) -> None:
    if name != "convert":
        return compile_rank(name == "train", folder / name)
    source, target = folder / "train/strategy/rank_0.ckpt", folder / "serve/strategy/rank_0.json"
    ms.parallel.transform_checkpoints(
        str(folder / "train/checkpoint"), str(folder / "converted"), "mlp", str(source), str(target)
    )


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]).absolute())
