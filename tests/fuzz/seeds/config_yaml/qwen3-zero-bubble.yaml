use_legacy: False
shared: &shared {run_mode: train}
<<: *shared
parallel_config: {data_parallel: 2, context_parallel: 2, pipeline_stage: 2, micro_batch_num: 4}
parallel:
  enable_parallel_optimizer: True
  parallel_optimizer_config: {parallel_optimizer_threshold: 4, optimizer_weight_shard_size: 2}
  pipeline_config: {pipeline_interleave: True, pipeline_scheduler: zero_bubble_v}
model:
  model_config: {model_type: qwen3, architectures: Qwen3ForCausalLM, num_hidden_layers: 5, pp_interleave_num: 2,
                 offset: [[0, 0], [1, 0]], num_attention_heads: 4, num_key_value_heads: 2, head_dim: 8,
                 params_dtype: float16}
