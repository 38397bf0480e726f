"""Compiles FOLDER/run.yaml into FOLDER/compiled.ckpt, as a dry run of MindFormers 2.0 on MindSpore 2.10.

MS_SIMULATION_LEVEL=0 python record.py FOLDER

The models in ../built compile only for Ascend. For them it writes the weights' shapes to FOLDER/shapes.json.
TeleChat2 needs REGISTER_PATH, with MindFormers' folder research/telechat2.
"""

import json
import os
import subprocess
import sys
import tempfile
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import Any
from unittest.mock import MagicMock

import mindspore as ms
import numpy as np
from mindspore.common.api import _cell_graph_executor


class AbsentPackage:
    """Stands in for hyper_parallel, which MindFormers imports but graph mode never uses."""

    def find_spec(self, name: str, *_: Any) -> Any:
        loader: Any = self
        return ModuleSpec(name, loader, is_package=True) if name.startswith("hyper_parallel") else None

    def create_module(self, spec: Any) -> Any:
        module = type(sys)(spec.name)
        module.__dict__.update(__file__=__file__, __getattr__=lambda name: type(name, (MagicMock,), {}))
        return module

    def exec_module(self, module: Any) -> None:
        pass


def compile_rank(config: Any, folder: Path, output: str) -> None:
    from mindformers import MindFormerConfig, Trainer, build_context
    from mindformers.generation.text_generator import GenerationMixin

    config = MindFormerConfig(**{**config, "context": {"mode": 0, "device_target": "GPU"}, "output_dir": output})
    build_context(config)
    columns = config.train_dataset.input_columns
    length = config.model.model_config.seq_length + (1 if len(columns) == 1 else 0)
    batch = np.ones((config.parallel_config.data_parallel * config.parallel_config.micro_batch_num, length), np.int32)

    def compile_only(model: Any, *_: Any, **__: Any) -> None:
        if folder.parent.name == "built":
            shapes = {weight.name: weight.shape for weight in model._train_network.optimizer.parameters}
            (folder / "shapes.json").write_text(json.dumps(shapes) + "\n")
            os._exit(0)
        model._train_network.set_train(True)
        try:
            _cell_graph_executor.compile(model._train_network, *[ms.Tensor(batch) for _ in columns], phase="train")
        finally:  # the strategy is saved before kernels are chosen, which fails without devices
            print(sys.exc_info()[1], flush=True)
            os._exit(0)

    ms.Model.train = compile_only
    ms.Tensor.reshape = lambda tensor, *shape: ms.Tensor(tensor.asnumpy().reshape(*shape))  # it would launch a kernel
    GenerationMixin.__init__ = lambda *_, **__: None
    rows = ms.dataset.GeneratorDataset([(batch,) * len(columns)] * 2, columns, num_parallel_workers=1)
    Trainer(config, train_dataset=rows).train()


def main(folder: Path, output: str | None) -> None:
    sys.meta_path.insert(0, AbsentPackage())
    from mindformers import MindFormerConfig

    config = MindFormerConfig(str(folder / "run.yaml"))
    if output:
        return compile_rank(config, folder, output)
    degrees = config.parallel_config
    each = degrees.data_parallel * degrees.model_parallel * degrees.get("context_parallel", 1)
    with tempfile.TemporaryDirectory() as scratch:
        for stage in range(degrees.pipeline_stage):
            rank = str(stage * each)
            ranks = {"RANK_SIZE": str(each * degrees.pipeline_stage), "RANK_ID": rank, "PMIX_RANK": rank}
            subprocess.run([sys.executable, __file__, folder, scratch], env=os.environ | ranks, cwd=scratch, check=True)
        if folder.parent.name != "built":
            ms.merge_pipeline_strategys(f"{scratch}/strategy", str(folder / "compiled.ckpt"))


main(Path(sys.argv[1]).resolve(), sys.argv[2] if len(sys.argv) > 2 else None)
