base_config: ../base.yaml
use_legacy: True
parallel_config: {data_parallel: 2, model_parallel: 2, pipeline_stage: 2, micro_batch_num: 2}
parallel:
  enable_parallel_optimizer: True
  parallel_optimizer_config: {parallel_optimizer_threshold: 0}
train_dataset: {input_columns: [input_ids], construct_args_key: [input_ids]}
model:
  arch: {type: LlamaForCausalLM}
  model_config: {type: LlamaConfig, num_layers: 3, offset: [0, 1], num_heads: 4, n_kv_heads: 2, use_rope_slice: True,
                 param_init_type: float32, input_sliced_sig: False}
