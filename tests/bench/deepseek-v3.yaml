# A MindFormers job with the sizes of DeepSeek-V3.
use_legacy: False
context: {max_device_memory: 58GB}
parallel: {enable_parallel_optimizer: True}
parallel_config:
  {data_parallel: 16, model_parallel: 8, pipeline_stage: 8, expert_parallel: 32, micro_batch_num: 64, use_seq_parallel: True}
recompute_config: {recompute: True}
model:
  model_config:
    model_type: deepseek_v3
    offset: [0, 1, 1, 1, 1, 1, 0, 0]
    seq_length: 4096
    num_hidden_layers: 61
    hidden_size: 7168
    intermediate_size: 18432
    vocab_size: 129280
    num_attention_heads: 128
    q_lora_rank: 1536
    kv_lora_rank: 512
    qk_nope_head_dim: 128
    qk_rope_head_dim: 64
    v_head_dim: 128
    qk_layernorm: True
    moe_intermediate_size: 2048
    n_routed_experts: 256
    n_shared_experts: 1
    num_experts_per_tok: 8
    first_k_dense_replace: 3
    num_nextn_predict_layers: 1
