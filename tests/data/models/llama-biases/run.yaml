base_config: ../base.yaml
use_legacy: True
parallel_config: {model_parallel: 4, vocab_emb_dp: False}
train_dataset: {input_columns: [input_ids], construct_args_key: [input_ids]}
model:
  arch: {type: LlamaForCausalLM}
  model_config: {type: LlamaConfig, num_layers: 1, num_heads: 4, qkv_has_bias: True, use_rope_slice: True,
                 intermediate_size: null, multiple_of: 16, ffn_dim_multiplier: 1.3, input_sliced_sig: False}
