import contextlib
import math

import pytest
import shardscope

torch = pytest.importorskip("torch")
from torch.distributed.device_mesh import DeviceMesh, init_device_mesh  # noqa: E402
from torch.distributed.fsdp import fully_shard  # noqa: E402
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard, distribute_tensor  # noqa: E402
from torch.distributed.tensor.debug import CommDebugMode  # noqa: E402
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module  # noqa: E402
from torch.testing._internal.distributed.fake_pg import FakeStore  # noqa: E402
from torch.utils._python_dispatch import TorchDispatchMode  # noqa: E402


@contextlib.contextmanager
def as_rank(rank, devices):
    torch.distributed.init_process_group("fake", rank=rank, world_size=devices, store=FakeStore())
    try:
        yield
    finally:
        torch.distributed.destroy_process_group()


def numbered(*shape):
    return torch.arange(math.prod(shape), dtype=torch.float32).reshape(shape)


def assert_holds(tensor, indices):
    """The rank's real values are those that the drawn indices pick out of a numbered tensor."""
    local = tensor.to_local() if isinstance(tensor, DTensor) else tensor
    picked = numbered(*tensor.shape)
    for dim, kept in enumerate(indices):
        picked = picked.index_select(dim, torch.tensor(kept, dtype=torch.long))
    assert picked.flatten().tolist() == local.flatten().tolist()


def block():
    model = torch.nn.Sequential(torch.nn.LayerNorm(6), torch.nn.Linear(6, 12), torch.nn.Linear(12, 6))
    for parameter in model.parameters():
        parameter.data = numbered(*parameter.shape)
    return model


def split_by_tp(model, mesh):
    return parallelize_module(model, mesh, {"1": ColwiseParallel(), "2": RowwiseParallel()}, src_data_rank=None)


@pytest.mark.parametrize("order", [[[0, 1, 2], [3, 4, 5]], [[4, 0, 2], [1, 5, 3]]])
@pytest.mark.parametrize("placements", [[Shard(0), Shard(1)], [Shard(0), Shard(0)], [Replicate(), Shard(1)]], ids=str)
def test_each_rank_is_drawn_with_the_values_that_pytorch_gives_it(drawn, order, placements):
    slices = None
    for rank in range(6):
        with as_rank(rank, 6):
            tensor = distribute_tensor(numbered(10, 4), DeviceMesh("cpu", order), placements, src_data_rank=None)
            slices = slices or drawn(shardscope.show(tensor))
            assert_holds(tensor, slices[rank])


def test_a_tensor_on_a_part_of_the_mesh_keeps_the_ranks_of_the_job(drawn):
    with as_rank(5, 8):
        mesh = init_device_mesh("cpu", (2, 4), mesh_dim_names=("dp", "tp"))
        tensor = distribute_tensor(numbered(4), mesh["dp"], [Shard(0)], src_data_rank=None)
        assert drawn(shardscope.show(tensor)) == {1: [[0, 1]], 5: [[2, 3]]}


def test_a_pending_sum_is_reduced_on_the_way_to_its_target():
    with as_rank(0, 4):
        tensor = DTensor.from_local(numbered(8, 8), init_device_mesh("cpu", (4,)), [Partial()])
        assert "Reduce-scatter" in shardscope.show(tensor, [Shard(0)])._repr_html_()


def test_uneven_shards_play_too():
    with as_rank(0, 4):
        tensor = distribute_tensor(numbered(5, 7), init_device_mesh("cpu", (4,)), [Shard(0)], src_data_rank=None)
        assert "data-frames" in shardscope.show(tensor, [Shard(1)])._repr_html_()


@pytest.mark.parametrize("names", [("dp", "tp"), ("dp_replicate", "dp_shard", "tp")])
def test_every_rank_of_a_sharded_module_is_drawn_from_one_rank(drawn, names):
    slices = {}
    for rank in (5, 0, 1, 2, 3, 4, 6, 7):
        with as_rank(rank, 8):
            mesh = init_device_mesh("cpu", (4, 2) if len(names) == 2 else (2, 2, 2), mesh_dim_names=names)
            model = fully_shard(split_by_tp(block(), mesh["tp"]), mesh=mesh[names[:-1]])
            for name, parameter in model.named_parameters():
                if name not in slices:
                    slices[name] = drawn(shardscope.show(model, param=name))
                assert_holds(parameter, slices[name][rank])


def test_other_pipeline_stages_are_not_drawn_as_copies():
    with as_rank(13, 16):
        mesh = init_device_mesh("cpu", (2, 4, 2), mesh_dim_names=("pp", "dp", "tp"))
        model = split_by_tp(block(), mesh["tp"])
        assert shardscope.info(model)["devices"] == 8
        notes = " ".join(shardscope.slices(model, param="1.weight")["notes"])
        assert "Only 8 of the job's 16 ranks" in notes
        assert "8-15" in notes


def test_no_operator_touches_a_tensor_of_the_model():
    seen = []

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
            seen.append(operator)
            return operator(*args, **(kwargs or {}))

    with as_rank(1, 4):
        model = fully_shard(block(), mesh=init_device_mesh("cpu", (4,)))
        with Watch(), CommDebugMode() as communication:
            shardscope.show(model)
    assert communication.get_total_counts() == 0
    assert seen == []


def test_fsdp1_is_refused_because_its_tensors_are_parts():
    with as_rank(0, 4):
        model = torch.distributed.fsdp.FullyShardedDataParallel(
            block(), device_id=torch.device("cpu"), use_orig_params=True
        )
        with pytest.raises(shardscope.Error, match="FSDP1"):
            shardscope.show(model)


@pytest.mark.parametrize("family", ["llama", "qwen3_moe", "gpt2", "bert", "t5", "mamba", "whisper", "resnet"])
def test_a_model_on_the_meta_device_shows_a_plan_for_1024_devices(family):
    transformers = pytest.importorskip("transformers")
    with torch.device("meta"):
        config = transformers.AutoConfig.for_model(family)
        kind = transformers.AutoModelForCausalLM if family in ("llama", "qwen3_moe") else transformers.AutoModel
        model = kind.from_config(config)
    count = sum(parameter.numel() for parameter in model.parameters())
    assert shardscope.info(model)["parameter_count"] == count
    assert "whole tensors" in shardscope.show(model)._repr_svg_()
    with as_rank(0, 1024):
        fully_shard(model, mesh=init_device_mesh("cpu", (1024,), mesh_dim_names=("fsdp",)))
        assert "1,024 devices" in shardscope.show(model)._repr_svg_()
        report = shardscope.info(model)
    assert report["parameter_count"] == count
    assert report["memory"][0]["weights"] == sum(4 * parameter.to_local().numel() for parameter in model.parameters())
