# The model and the degrees of train.json, as a MindFormers configuration gives them.
run_mode: train
parallel_config:
  data_parallel: 2
  model_parallel: 4
  pipeline_stage: 1
  vocab_emb_dp: False
parallel:
  enable_parallel_optimizer: True
model:
  model_config:
    type: LlamaConfig
    num_layers: 4
    hidden_size: 4096
    intermediate_size: 14336
    num_heads: 32
    n_kv_heads: 8
    vocab_size: 32000
    param_init_type: float32
    use_flash_attention: True
