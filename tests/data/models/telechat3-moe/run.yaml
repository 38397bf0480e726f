base_config: ../base.yaml
parallel_config: {data_parallel: 2, model_parallel: 2, pipeline_stage: 2, expert_parallel: 2, micro_batch_num: 2,
                  use_seq_parallel: True}
parallel:
  enable_parallel_optimizer: True
  parallel_optimizer_config: {parallel_optimizer_threshold: 1}
model:
  model_config: {model_type: telechat3_moe, architectures: TeleChat3MoeForCausalLM, num_hidden_layers: 2,
                 num_attention_heads: 4, num_key_value_heads: 4, n_routed_experts: 4, n_shared_experts: 2,
                 moe_intermediate_size: 12, num_experts_per_tok: 2, n_group: 1, topk_group: 1, first_k_dense_replace: 1,
                 q_lora_rank: 10, kv_lora_rank: 8, qk_nope_head_dim: 6, qk_rope_head_dim: 4, v_head_dim: 8,
                 qk_layernorm: True, moe_grouped_gemm: True, mtp_loss_factor: 0.3}
