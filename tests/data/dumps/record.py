"""Compiles the models behind the bundled dumps, as a dry run of MindSpore 2.10 with no devices.

MS_SIMULATION_LEVEL=0 RANK_SIZE=8 RANK_ID=5 python record.py blocks|broken|shared FOLDER
"""

import os
import re
import sys
import tempfile
from pathlib import Path
from typing import Any

import mindspore as ms
import numpy as np
from mindspore import nn, ops
from mindspore.common.api import _cell_graph_executor
from mindspore.communication import init

WIDTH = 64


def weight(rows: int, columns: int) -> Any:
    return ms.Parameter(ms.Tensor(np.zeros((rows, columns), np.float32)))


class Block(nn.Cell):
    """Column parallel, then row parallel; the sum is split by rows over all devices."""

    def __init__(self, inner_cut: int) -> None:
        super().__init__()
        self.up = weight(WIDTH, 4 * WIDTH)
        self.down = weight(4 * WIDTH, WIDTH)
        self.widen = ops.MatMul().shard(((2, 1), (1, 4)))
        self.activate = ops.GeLU().shard(((2, 4),))
        self.narrow = ops.MatMul().shard(((2, 4), (inner_cut, 1)))
        self.add = ops.Add().shard(((8, 1), (8, 1)))

    def construct(self, x: Any) -> Any:
        hidden = self.activate(self.widen(x, self.up))
        return self.add(x, self.narrow(hidden, self.down))


class Blocks(nn.Cell):
    def __init__(self, *inner_cuts: int) -> None:
        super().__init__()
        self.blocks = nn.CellList([Block(cut) for cut in inner_cuts])
        self.mean = ops.ReduceMean()

    def construct(self, x: Any) -> Any:
        for block in self.blocks:
            x = block(x)
        return self.mean(x)


class Shared(nn.Cell):
    """One weight that two operators want cut differently."""

    def __init__(self) -> None:
        super().__init__()
        self.w = weight(WIDTH, WIDTH)
        self.first = ops.MatMul().shard(((2, 1), (1, 4)))
        self.second = ops.MatMul().shard(((2, 4), (4, 1)))

    def construct(self, x: Any) -> Any:
        return self.second(self.first(x, self.w), self.w)


def main(name: str, folder: Path) -> None:
    ms.set_context(mode=ms.GRAPH_MODE, device_target="GPU")
    init()
    ms.set_auto_parallel_context(parallel_mode="semi_auto_parallel")
    model = Shared() if name == "shared" else Blocks(4, 4, 4) if name == "blocks" else Blocks(4, 2)
    step = nn.TrainOneStepCell(model, nn.Momentum(model.trainable_params(), 0.1, 0.9)).set_train()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["MS_DEV_SAVE_GRAPHS"] = "1"
        os.environ["MS_DEV_SAVE_GRAPHS_PATH"] = scratch
        os.environ["MS_DEV_DUMP_IR_PASSES"] = "step_parallel_begin,step_parallel_end,validate"
        try:
            _cell_graph_executor.compile(step, ms.Tensor(np.zeros((4, WIDTH), np.float32)))
        except RuntimeError as refusal:
            print(refusal)
        for dump in Path(scratch).glob("rank_*/*.ir"):
            # Frames inside MindSpore quote its code, and the others name this machine's folders.
            lines = [line for line in dump.read_text().splitlines(keepends=True) if "-packages/" not in line]
            copy = folder / dump.relative_to(scratch)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_text(re.sub(r"In file \S*record\.py", "In file record.py", "".join(lines)))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
