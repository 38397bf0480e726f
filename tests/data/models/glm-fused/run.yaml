base_config: ../base.yaml
use_legacy: True
train_dataset: {input_columns: [input_ids, labels], construct_args_key: [input_ids, labels]}
parallel_config: {data_parallel: 2, model_parallel: 2, vocab_emb_dp: False}
parallel: {enable_parallel_optimizer: True, parallel_optimizer_config: {parallel_optimizer_threshold: 0}}
model:
  arch: {type: ChatGLM2ForConditionalGeneration}
  model_config: {type: ChatGLM2Config, num_layers: 1, num_attention_heads: 4, kv_channels: 8, ffn_hidden_size: 48,
                 padded_vocab_size: 96, multi_query_group_num: 2}
