base_config: ../base.yaml
parallel_config: {model_parallel: 2, use_seq_parallel: True}
parallel: {strategy_ckpt_config: {only_trainable_params: True}}
model:
  model_config: {model_type: deepseek_v3, architectures: DeepseekV3ForCausalLM, num_hidden_layers: 1,
                 num_nextn_predict_layers: 0, num_attention_heads: 4, num_key_value_heads: 4, n_routed_experts: 4,
                 moe_intermediate_size: 12, num_experts_per_tok: 2, n_group: 1, topk_group: 1, first_k_dense_replace: 0,
                 q_lora_rank: null, kv_lora_rank: 8, qk_nope_head_dim: 6, qk_rope_head_dim: 4, v_head_dim: 8,
                 qk_layernorm: True, mla_qkv_concat: False, moe_grouped_gemm: True}
