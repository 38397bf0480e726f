base_config: ../../models/base.yaml
use_legacy: True
train_dataset: {input_columns: [input_ids], construct_args_key: [input_ids]}
parallel_config: {data_parallel: 2, model_parallel: 2, vocab_emb_dp: False}
parallel: {enable_parallel_optimizer: True, parallel_optimizer_config: {parallel_optimizer_threshold: 0}}
model:
  arch: {type: TelechatForCausalLM, auto_register: telechat.TelechatForCausalLM}
  model_config: {type: TelechatConfig, auto_register: telechat_config.TelechatConfig, num_layers: 1, num_heads: 4,
                 n_kv_heads: 2, parallel_optimizer: True, input_sliced_sig: False}
