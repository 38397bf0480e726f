import pytest
import shardscope

jax = pytest.importorskip("jax")
np = pytest.importorskip("numpy")
P = jax.sharding.PartitionSpec


@pytest.fixture
def mesh():
    return jax.sharding.Mesh(np.array(jax.devices()).reshape(2, 4), ("dp", "tp"))


def compile_for(function, mesh, spec, shape=(64, 64, 128)):
    argument = jax.ShapeDtypeStruct(shape, np.float32, sharding=jax.NamedSharding(mesh, spec))
    return jax.jit(function).lower(argument).compile()


def resharding(mesh, before, after):
    return compile_for(lambda x: jax.lax.with_sharding_constraint(x * 2, jax.NamedSharding(mesh, after)), mesh, before)


def test_a_loop_of_collectives_has_its_axes_and_its_count(mesh):
    def ring(block):
        def hop(x, _):
            with jax.named_scope("ring"):
                return jax.lax.ppermute(x * 2, "tp", [(i, (i + 1) % 4) for i in range(4)]), None

        return jax.lax.psum(jax.lax.scan(hop, block, length=5)[0], "dp")

    function = jax.shard_map(ring, mesh=mesh, in_specs=P("dp", "tp"), out_specs=P(None, "tp"))
    found = shardscope.graph(compile_for(function, mesh, P("dp", "tp")))["compiled_collectives"]
    block = 32 * 16 * 128 * 4
    assert [(each["op"], each["axes"], each["runs"], each["received"], each["scope"]) for each in found] == [
        ("CollectivePermute", ["tp"], 5, block, "ring"),
        ("AllReduce", ["dp"], 1, block, ""),
    ]
    assert "test_programs.py:" in found[0]["source"]


@pytest.mark.parametrize(
    ("before", "after"),
    [(P("dp", None, "tp"), P(None, ("dp", "tp"))), (P(None, ("tp", "dp")), P("tp", None, "dp"))],
    ids=str,
)
def test_the_layouts_around_a_wasteful_gather_are_those_of_jax(mesh, drawn, before, after):
    found = shardscope.graph(resharding(mesh, before, after))["compiled_collectives"]
    (change,) = [each["change"] for each in found if each["waste"]]
    held = []
    for side, spec in (("from", before), ("to", after)):
        held.append(drawn(shardscope.show(jax.NamedSharding(mesh, spec), shape=change["shape"])))
        assert drawn(shardscope.show(change[side], shape=change["shape"])) == held[-1]
    kept = [np.prod([len(set(a) & set(b)) for a, b in zip(held[0][r], held[1][r], strict=True)]) for r in range(8)]
    assert change["least"] == 4 * (64 * 64 * 128 / 8 - np.mean(kept))


def test_a_compiled_function_is_drawn_with_the_names_of_its_mesh(mesh):
    picture = shardscope.show(resharding(mesh, P("dp", None, "tp"), P(None, ("dp", "tp"))))._repr_svg_()
    assert "All-gather over tp" in picture and "Gathered, then sliced again" in picture


def test_a_lowered_function_gets_advice():
    with pytest.raises(shardscope.Error, match="compile"):
        shardscope.show(jax.jit(abs).lower(1.0))
