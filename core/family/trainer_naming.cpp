#include "core/family/trainer_naming.h"

namespace shardscope {

const std::vector<TrainerNaming>& trainerNamings()
{
    using enum TakenRows;
    // clang-format off
    static const std::vector<TrainerNaming> all{
        {"Megatron", "decoder.layers.", {"self_attention.linear_qkv."}, "self_attention.linear_qkv.layer_norm_weight",
         {"llama", "mistral", "qwen2", "qwen3", "mixtral", "qwen3_moe"},
         {{{"model.embed_tokens.weight"}, {{"embedding.word_embeddings.weight", First}}},
          {{"lm_head.weight"}, {{"output_layer.weight", First}}},
          {{"model.norm.weight"}, {{"decoder.final_layernorm.weight", All}}},
          {{"input_layernorm.weight"},
           {{"self_attention.linear_qkv.layer_norm_weight", All}, {"input_layernorm.weight", All}}},
          {{"post_attention_layernorm.weight"},
           {{"mlp.linear_fc1.layer_norm_weight", All}, {"pre_mlp_layernorm.weight", All}}},
          {{"self_attn.q_proj.weight"}, {{"self_attention.linear_qkv.weight", Query}}},
          {{"self_attn.k_proj.weight"}, {{"self_attention.linear_qkv.weight", Key}}},
          {{"self_attn.v_proj.weight"}, {{"self_attention.linear_qkv.weight", Value}}},
          {{"self_attn.q_proj.bias"}, {{"self_attention.linear_qkv.bias", Query}}},
          {{"self_attn.k_proj.bias"}, {{"self_attention.linear_qkv.bias", Key}}},
          {{"self_attn.v_proj.bias"}, {{"self_attention.linear_qkv.bias", Value}}},
          {{"self_attn.o_proj.weight"}, {{"self_attention.linear_proj.weight", All}}},
          {{"self_attn.q_norm.weight"}, {{"self_attention.q_layernorm.weight", All}}},
          {{"self_attn.k_norm.weight"}, {{"self_attention.k_layernorm.weight", All}}},
          {{"mlp.gate_proj.weight"}, {{"mlp.linear_fc1.weight", FirstHalf}, {"mlp.linear_fc1.weight_w", All}}},
          {{"mlp.up_proj.weight"}, {{"mlp.linear_fc1.weight", SecondHalf}, {"mlp.linear_fc1.weight_v", All}}},
          {{"mlp.down_proj.weight"}, {{"mlp.linear_fc2.weight", All}}},
          {{"mlp.gate.weight", "block_sparse_moe.gate.weight"}, {{"mlp.router.weight", All}}},
          {{"mlp.experts.{}.gate_proj.weight", "block_sparse_moe.experts.{}.w1.weight"},
           {{"mlp.experts.experts.linear_fc1.weight", FirstHalf}, {"mlp.experts.experts.{}.linear_fc1.weight_w", All}}},
          {{"mlp.experts.{}.up_proj.weight", "block_sparse_moe.experts.{}.w3.weight"},
           {{"mlp.experts.experts.linear_fc1.weight", SecondHalf}, {"mlp.experts.experts.{}.linear_fc1.weight_v", All}}},
          {{"mlp.experts.{}.down_proj.weight", "block_sparse_moe.experts.{}.w2.weight"},
           {{"mlp.experts.experts.linear_fc2.weight", All}, {"mlp.experts.experts.{}.linear_fc2.weight", All}}}}},
        // Each row has the names of torchtitan 0.2, 0.3 and 0.4, where they differ.
        {"torchtitan", "layers.", {".attention.wq.", ".attention.qkv_linear."}, "attention_norm.weight",
         {"llama", "qwen3", "qwen3_moe"},
         {{{"model.embed_tokens.weight"}, {{"tok_embeddings.weight", All}}},
          {{"lm_head.weight"}, {{"output.weight", All}, {"lm_head.weight", All}}},
          {{"model.norm.weight"}, {{"norm.weight", All}}},
          {{"input_layernorm.weight"}, {{"attention_norm.weight", All}}},
          {{"post_attention_layernorm.weight"}, {{"ffn_norm.weight", All}}},
          {{"self_attn.q_proj.weight"},
           {{"attention.wq.weight", All}, {"attention.qkv_linear.wq.weight", All},
            {"attention.qkv_linear.wqkv.weight", Query}}, {"llama"}},
          {{"self_attn.k_proj.weight"},
           {{"attention.wk.weight", All}, {"attention.qkv_linear.wk.weight", All},
            {"attention.qkv_linear.wqkv.weight", Key}}, {"llama"}},
          {{"self_attn.v_proj.weight"},
           {{"attention.wv.weight", All}, {"attention.qkv_linear.wv.weight", All},
            {"attention.qkv_linear.wqkv.weight", Value}}},
          {{"self_attn.o_proj.weight"}, {{"attention.wo.weight", All}}},
          {{"self_attn.q_norm.weight"}, {{"attention.q_norm.weight", All}}},
          {{"self_attn.k_norm.weight"}, {{"attention.k_norm.weight", All}}},
          {{"mlp.gate_proj.weight"}, {{"feed_forward.w1.weight", All}, {"feed_forward.w13.weight", FirstOfTwo}}},
          {{"mlp.up_proj.weight"}, {{"feed_forward.w3.weight", All}, {"feed_forward.w13.weight", SecondOfTwo}}},
          {{"mlp.down_proj.weight"}, {{"feed_forward.w2.weight", All}}},
          {{"mlp.gate.weight"}, {{"moe.router.gate.weight", All}, {"feed_forward.router.gate.weight", All}}},
          {{"mlp.experts.{}.gate_proj.weight"},
           {{"moe.experts.w1", All}, {"moe.routed_experts.inner_experts.w1_EFD", All},
            {"feed_forward.routed_experts.w13.weight", FirstOfTwo}}},
          {{"mlp.experts.{}.up_proj.weight"},
           {{"moe.experts.w3", All}, {"moe.routed_experts.inner_experts.w3_EFD", All},
            {"feed_forward.routed_experts.w13.weight", SecondOfTwo}}},
          {{"mlp.experts.{}.down_proj.weight"},
           {{"moe.experts.w2", All}, {"moe.routed_experts.inner_experts.w2_EDF", All},
            {"feed_forward.routed_experts.w2.weight", All}}}},
         {"freqs_cis", "rope_cache"}},
    };
    // clang-format on
    return all;
}

} // namespace shardscope
