base_config: ../base.yaml
parallel_config: {data_parallel: 12, model_parallel: 2}
parallel:
  enable_parallel_optimizer: True
  parallel_optimizer_config: {parallel_optimizer_threshold: 0, optimizer_weight_shard_size: 8}
model:
  model_config: {model_type: qwen3, architectures: Qwen3ForCausalLM, num_hidden_layers: 1, num_attention_heads: 8,
                 num_key_value_heads: 2, head_dim: 8, attention_bias: True, tie_word_embeddings: True}
