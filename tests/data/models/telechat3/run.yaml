base_config: ../base.yaml
parallel_config: {data_parallel: 2, model_parallel: 2}
parallel: {enable_parallel_optimizer: True, parallel_optimizer_config: {parallel_optimizer_threshold: 0}}
model:
  model_config: {model_type: telechat3, architectures: [TeleChat3ForCausalLM], num_hidden_layers: 1,
                 num_attention_heads: 4, num_key_value_heads: 2, head_dim: 8}
