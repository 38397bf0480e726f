"""Compiles the bundled JAX programs for 8 simulated devices. Run it from the repository's root."""

import os
from pathlib import Path

os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=8"

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

jax.config.update("jax_hlo_source_file_canonicalization_regex", ".*/")
mesh = Mesh(np.array(jax.devices()).reshape(2, 4), ("dp", "tp"))


def array(shape, *spec):
    return jax.ShapeDtypeStruct(shape, jnp.float32, sharding=NamedSharding(mesh, P(*spec)))


def constrained(x, *spec):
    return jax.lax.with_sharding_constraint(x, NamedSharding(mesh, P(*spec)))


def mlp_with(spec):
    def mlp(x, up, down):
        with jax.named_scope("widen"):
            hidden = constrained(x @ up, "dp", None, "tp")
        with jax.named_scope("activate"):
            hidden = constrained(jnp.tanh(hidden), *spec)
        with jax.named_scope("narrow"):
            return constrained(hidden @ down, "dp", None, None)

    return mlp


arguments = array((8, 512, 1024), "dp"), array((1024, 4096), None, "tp"), array((4096, 1024), "tp")
for name, spec in {"bad-constraint": (None, ("dp", "tp"), None), "good-constraint": ("dp", None, "tp")}.items():
    lowered = jax.jit(mlp_with(spec)).lower(*arguments)
    Path(f"resources/graphs/jax/{name}.mlir").write_text(lowered.as_text())
    Path(f"resources/graphs/jax/{name}.hlo.txt").write_text(lowered.compile().as_text())
