base_config: ../base.yaml
use_legacy: True
train_dataset: {input_columns: [input_ids], construct_args_key: [input_ids]}
parallel_config: {data_parallel: 2, model_parallel: 2, context_parallel: 2, vocab_emb_dp: False}
model:
  arch: {type: LlamaForCausalLM}
  model_config: {type: LlamaConfig, num_layers: 1, num_heads: 4, use_rope_slice: True, input_sliced_sig: False}
