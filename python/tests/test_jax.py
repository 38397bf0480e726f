import html
import re

import pytest
import shardscope

jax = pytest.importorskip("jax")
np = pytest.importorskip("numpy")
Mesh, NamedSharding, P = jax.sharding.Mesh, jax.sharding.NamedSharding, jax.sharding.PartitionSpec

SPECS = [P(), P("x"), P(None, "y"), P("x", "y"), P("y", "x"), P(("x", "y")), P(None, ("y", "x"))]
ORDERS = [[[0, 1, 2, 3], [4, 5, 6, 7]], [[5, 0, 7, 2], [1, 6, 3, 4]], [[7, 1], [3, 4]]]


def mesh_of(order=ORDERS[0], names=("x", "y")):
    return Mesh(np.array(jax.devices())[np.array(order)], names)


def array_on(mesh, spec, shape=(8, 16)):
    return jax.device_put(np.zeros(shape, np.float32), NamedSharding(mesh, spec))


def reported(sharding, shape=(8, 16)):
    return {
        device.id: [list(range(length)[part]) for length, part in zip(shape, index, strict=True)]
        for device, index in sharding.devices_indices_map(shape).items()
    }


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("spec", SPECS, ids=str)
def test_each_device_is_drawn_with_the_slice_that_jax_gives_it(drawn, order, spec):
    array = array_on(mesh_of(order), spec)
    assert drawn(shardscope.show(array)) == reported(array.sharding)


def test_a_sharding_takes_its_shape_from_an_option(drawn):
    sharding = NamedSharding(mesh_of(ORDERS[1]), P("y"))
    assert drawn(shardscope.show(sharding, shape=(8, 16))) == reported(sharding)
    assert "<svg" in shardscope.show(sharding)._repr_svg_()


def test_an_array_on_one_device_is_on_that_device(drawn):
    array = jax.device_put(np.zeros((8, 16), np.float32), jax.devices()[5])
    assert drawn(shardscope.show(array)) == reported(array.sharding)


def test_a_sharding_without_a_mesh_keeps_its_order_of_devices(drawn):
    from jax._src.sharding_impls import GSPMDSharding

    named = NamedSharding(mesh_of(ORDERS[1]), P("y", "x"))
    tiled = GSPMDSharding(named._device_assignment, named._to_xla_hlo_sharding(2))
    assert drawn(shardscope.show(tiled, shape=(8, 16))) == reported(tiled)


def test_values_are_never_read():
    array = array_on(mesh_of(), P("x"))
    array.delete()
    assert "f32[8, 16]" in shardscope.show(array)._repr_svg_()


def test_an_abstract_mesh_needs_no_devices():
    sharding = NamedSharding(jax.sharding.AbstractMesh((128, 8), ("data", "model")), P("data", "model"))
    ranks = shardscope.slices(jax.ShapeDtypeStruct((1024, 64), jax.numpy.bfloat16, sharding=sharding))["ranks"]
    assert len(ranks) == 1024
    assert ranks[9]["ranges"] == [[[8, 16]], [[8, 16]]]


def test_a_traced_array_is_shown_only_if_its_sharding_is_decided():
    answers = []
    explicit = jax.make_mesh((2, 4), ("x", "y"), axis_types=(jax.sharding.AxisType.Explicit,) * 2)
    with jax.set_mesh(explicit):
        jax.jit(lambda array: answers.append(shardscope.slices(array.T)))(array_on(explicit, P("x")))
    assert answers[0]["ranks"][4]["ranges"] == [[[0, 16]], [[4, 8]]]
    with pytest.raises(shardscope.Error, match="not yet chosen"):
        jax.jit(shardscope.show)(array_on(mesh_of(), P("x")))


def test_a_tree_keeps_every_array_on_its_own_devices(drawn):
    tree = {
        "layers": [{"kernel": array_on(mesh_of(), P("x", "y"))}, {"kernel": array_on(mesh_of(ORDERS[1]), P("y"))}],
        "tensors": jax.device_put(np.zeros((8, 16), np.float32), jax.devices()[3]),
        "key": jax.random.key(0),
        "rate": 0.1,
    }
    assert "384 parameters" in shardscope.show(tree)._repr_svg_()
    arrays = {f"layers.{at}.kernel": layer["kernel"] for at, layer in enumerate(tree["layers"])}
    for name, array in {**arrays, "tensors": tree["tensors"]}.items():
        assert drawn(shardscope.show(tree, param=name)) == reported(array.sharding)


def test_a_change_plays_with_the_usual_collectives():
    array = array_on(mesh_of(), P("y"))
    for target in (P(None, "y"), NamedSharding(mesh_of(), P(None, "y")), array_on(mesh_of(), P(None, "y"))):
        page = html.unescape(shardscope.show(array, target)._repr_html_())
        assert "All-to-all" in page
        assert re.search('data-frames="([^"]+)"', page)[1].count(";") > 10


def test_names_stay_text():
    name = '</script><img src=x onerror="1">&'
    array = array_on(mesh_of(names=(name, "名")), P(name))
    frame = shardscope.show(array, P(None, "名"))._repr_html_()
    assert frame.count("<") == 4
    for text in (
        html.unescape(frame),
        shardscope.show(array)._repr_svg_(),
        shardscope.show({name: array})._repr_svg_(),
    ):
        assert "<img" not in text
        assert "&lt;img" in text
