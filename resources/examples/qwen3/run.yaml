# Qwen3-32B on 64 devices. Shardscope predicts the strategy from this file alone.
use_legacy: False
run_mode: train
parallel_config:
  data_parallel: 4
  model_parallel: 8
  pipeline_stage: 2
parallel:
  enable_parallel_optimizer: True
model:
  model_config:
    model_type: qwen3
    num_hidden_layers: 64
    hidden_size: 5120
    intermediate_size: 25600
    num_attention_heads: 64
    num_key_value_heads: 8
    head_dim: 128
    vocab_size: 151936
    params_dtype: float32
