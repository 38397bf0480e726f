use_legacy: False
run_mode: train
pretrained_model_dir: hf
runner_config: {batch_size: 2}
parallel_config: {data_parallel: 2, model_parallel: 2, pipeline_stage: 2, micro_batch_num: 6, use_seq_parallel: True}
parallel:
  enable_parallel_optimizer: True
  parallel_optimizer_config: {parallel_optimizer_threshold: 0}
recompute_config: {recompute: True}
model:
  model_config: {seq_length: 16, params_dtype: float32}
