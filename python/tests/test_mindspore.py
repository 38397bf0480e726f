import json
import os
import subprocess
import sys

import pytest
import shardscope

mindspore = pytest.importorskip("mindspore")
np = pytest.importorskip("numpy")
from mindspore.parallel._tensor import _load_tensor  # noqa: E402
from mindspore.parallel.shard import _DistributedTensorInfo  # noqa: E402

WHOLE = np.arange(8 * 16, dtype=np.float32).reshape(8, 16)

# It compiles a network as one rank of eight, and prints what that rank holds and what Shardscope says.
COMPILE = """
import json, mindspore as ms, numpy as np, shardscope
ms.set_context(mode=ms.GRAPH_MODE, device_target="GPU")
ms.communication.init()
ms.set_auto_parallel_context(parallel_mode="semi_auto_parallel", full_batch=True, enable_parallel_optimizer=True,
    parallel_optimizer_config={"parallel_optimizer_threshold": 0, "optimizer_weight_shard_size": 2})
def numbered(name, rows, columns):
    return ms.Parameter(ms.Tensor(np.arange(rows * columns, dtype=np.float32).reshape(rows, columns)), name=name)
class Net(ms.nn.Cell):
    def __init__(self):
        super().__init__()
        self.w, self.v, self.unused = numbered("w", 16, 32), numbered("v", 32, 8), numbered("unused", 2, 2)
        on = ms.Layout((2, 2, 2), ("a", "b", "c"))
        self.first = ms.ops.MatMul().shard(((4, 1), (1, 2)))
        self.second = ms.ops.MatMul().shard((on("c", ("b", "a")), on(("b", "a"), "None")))
    def construct(self, x):
        return self.second(self.first(x, self.w), self.v)
net = Net().set_train()
ms.common.api._cell_graph_executor.compile(net, ms.Tensor(np.ones((8, 16), np.float32)))
print(json.dumps({each.name: [each.asnumpy().tolist(), shardscope.slices(net, param=each.name)]
                  for each in net.get_parameters()}))
"""


def slice_of(layout, rank):
    described = layout.to_dict()
    return _load_tensor(mindspore.Tensor(WHOLE), described["device_matrix"], described["tensor_map"], None, rank)


@pytest.mark.parametrize("axes", [("dp", "tp"), ("tp", "None"), ("None", "dp"), ("tp", "dp"), ("None", "None")])
def test_each_rank_is_drawn_with_the_slice_that_mindspore_loads(drawn, axes):
    layout = mindspore.Layout((2, 4), ("dp", "tp"))(*axes)
    slices = drawn(shardscope.show(layout, shape=WHOLE.shape))
    assert sorted(slices) == list(range(8))
    for rank, indices in slices.items():
        assert np.array_equal(WHOLE[np.ix_(*indices)], slice_of(layout, rank))


def test_a_distributed_tensor_is_drawn_whole_from_its_slice(drawn):
    layout = mindspore.Layout((2, 4), ("dp", "tp"))("tp", "dp")
    tensor = mindspore.Tensor(slice_of(layout, 3))
    tensor._dtensor_info = _DistributedTensorInfo(layout)
    assert drawn(shardscope.show(tensor)) == drawn(shardscope.show(layout, shape=WHOLE.shape))


def test_a_change_plays_with_mindspores_own_steps():
    on = mindspore.Layout((4,), ("x",))
    assert "AllConcat" in shardscope.show(on("x", "None"), on("None", "x"), shape=(8, 8))._repr_html_()


def test_a_layout_without_axes_is_refused():
    with pytest.raises(shardscope.Error, match="only a mesh"):
        shardscope.show(mindspore.Layout((4,), ("x",)))


def test_a_network_that_is_not_compiled_is_whole():
    assert shardscope.info(mindspore.nn.Dense(3, 5))["parameter_count"] == 20


@pytest.mark.skipif("MS_SIMULATION_LEVEL" not in os.environ, reason="MindSpore's parallel compiler is not set up")
@pytest.mark.parametrize("rank", [3, 6])
def test_a_compiled_network_is_drawn_as_the_rank_holds_it(root, tmp_path, rank):
    (tmp_path / "net.py").write_text(COMPILE)
    environment = os.environ | {"RANK_ID": str(rank), "PMIX_RANK": str(rank), "PYTHONPATH": str(root / "python")}
    output = subprocess.check_output([sys.executable, "net.py"], cwd=tmp_path, env=environment, text=True)
    for name, (values, answer) in json.loads(output.splitlines()[-1]).items():
        whole = np.arange(np.prod(answer["shape"])).reshape(answer["shape"])
        indices = [[at for run in runs for at in range(*run)] for runs in answer["ranks"][rank]["ranges"]]
        assert whole[np.ix_(*indices)].tolist() == values, name
