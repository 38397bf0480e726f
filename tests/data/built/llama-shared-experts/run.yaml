base_config: ../../models/base.yaml
use_legacy: True
train_dataset: {input_columns: [input_ids], construct_args_key: [input_ids]}
parallel_config: {data_parallel: 2, model_parallel: 2, expert_parallel: 2, vocab_emb_dp: False,
                  use_seq_parallel: True}
moe_config: {expert_num: 8, num_experts_chosen: 2, routing_policy: TopkRouterV2, enable_sdrop: True, shared_expert_num: 3,
             use_shared_expert_gating: True}
model:
  arch: {type: LlamaForCausalLM}
  model_config: {type: LlamaConfig, num_layers: 1, num_heads: 4, use_rope_slice: True, input_sliced_sig: False,
                 rmsnorm_compute_2d: False}
