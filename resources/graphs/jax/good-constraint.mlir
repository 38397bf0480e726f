module @jit_mlp attributes {mhlo.num_partitions = 8 : i32, mhlo.num_replicas = 1 : i32} {
  sdy.mesh @mesh = <["dp"=2, "tp"=4]> {stablehlo.mesh = {axes = [{name = "dp", size = 2 : i64}, {name = "tp", size = 4 : i64}]}}
  func.func public @main(%arg0: tensor<8x512x1024xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"dp"}, {}, {}]>}, %arg1: tensor<1024x4096xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"tp"}]>}, %arg2: tensor<4096x1024xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"tp"}, {}]>}) -> (tensor<8x512x1024xf32> {jax.result_info = "result"}) {
    %0 = stablehlo.dot_general %arg0, %arg1, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<8x512x1024xf32>, tensor<1024x4096xf32>) -> tensor<8x512x4096xf32>
    %1 = sdy.sharding_constraint %0 <@mesh, [{"dp"}, {}, {"tp"}]> : tensor<8x512x4096xf32>
    %2 = stablehlo.tanh %1 : tensor<8x512x4096xf32>
    %3 = sdy.sharding_constraint %2 <@mesh, [{"dp"}, {}, {"tp"}]> : tensor<8x512x4096xf32>
    %4 = stablehlo.dot_general %3, %arg2, contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<8x512x4096xf32>, tensor<4096x1024xf32>) -> tensor<8x512x1024xf32>
    %5 = sdy.sharding_constraint %4 <@mesh, [{"dp"}, {}, {}]> : tensor<8x512x1024xf32>
    return %5 : tensor<8x512x1024xf32>
  }
}
