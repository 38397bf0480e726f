"""Writes a ZeRO 3 checkpoint of 8 ranks, as far as DeepSpeed's zero_to_fp32 reads one: zero_peer.py FOLDER MIB"""

import math
import sys
from pathlib import Path

import torch

RANKS, HIDDEN, STEP = 8, 1024, 10
# About 32 MiB of float32. The last size is odd, so that its pieces are padded.
LAYER = {"attention": (2 * HIDDEN, HIDDEN), "up": (3 * HIDDEN, HIDDEN), "down": (HIDDEN, 3 * HIDDEN), "norm": (1001,)}


def write(folder: Path, layers: int) -> None:
    """It has the float32 master weights, and not Adam's moments."""
    shapes = {f"layers.{i}.{name}.weight": torch.Size(shape) for i in range(layers) for name, shape in LAYER.items()}
    model = {
        "module": {name: torch.empty(0, dtype=torch.bfloat16) for name in shapes},
        "param_shapes": [shapes],
        "buffer_names": [],
        "shared_params": {},
        "global_steps": STEP,
        "dp_world_size": RANKS,
        "mp_world_size": 1,
    }
    length = sum(math.ceil(shape.numel() / RANKS) for shape in shapes.values())
    tag = folder / f"global_step{STEP}"
    tag.mkdir(parents=True)
    for rank in range(RANKS):
        state = {"zero_stage": 3, "partition_count": RANKS, "fp32_flat_groups": [torch.rand(length)]}
        torch.save(model, tag / f"zero_pp_rank_{rank}_mp_rank_00_model_states.pt")
        torch.save({"optimizer_state_dict": state}, tag / f"bf16_zero_pp_rank_{rank}_mp_rank_00_optim_states.pt")
    (folder / "latest").write_text(tag.name)


if __name__ == "__main__":
    write(Path(sys.argv[1]), layers=math.ceil(int(sys.argv[2]) / 32))
