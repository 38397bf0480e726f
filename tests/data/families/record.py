"""Records the names and shapes that transformers saves for a tiny model of each family. Run it in this folder."""

import json
import tempfile
from pathlib import Path
from typing import Any

import transformers
from safetensors import safe_open

Settings = dict[str, Any]

SIZES = {"vocab_size": 50, "hidden_size": 24, "num_hidden_layers": 2, "num_attention_heads": 4}
TOKENS = {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
DENSE: Settings = SIZES | TOKENS | {"num_key_value_heads": 2, "intermediate_size": 20, "head_dim": 8}
EXPERTS = DENSE | {"num_experts_per_tok": 1, "moe_intermediate_size": 10}
QWEN_EXPERTS = EXPERTS | {"num_experts": 2, "shared_expert_intermediate_size": 14}
LOCAL_EXPERTS = DENSE | {"num_local_experts": 2, "num_experts_per_tok": 1}
SHARED = EXPERTS | {"n_routed_experts": 2, "n_shared_experts": 3, "first_k_dense_replace": 1, "n_group": 1}
LATENT = SHARED | {"q_lora_rank": 7, "kv_lora_rank": 5, "qk_nope_head_dim": 3, "qk_rope_head_dim": 4, "v_head_dim": 9}
LATENT |= {"num_key_value_heads": 4, "topk_group": 1}
INDEXED = LATENT | {"index_n_heads": 3, "index_head_dim": 6}
LINEAR = {"linear_num_key_heads": 2, "linear_num_value_heads": 6, "linear_key_head_dim": 5, "linear_value_head_dim": 7}
HYBRID: Settings = LINEAR | {"layer_types": ["linear_attention", "full_attention"]}
LLAMA4 = LOCAL_EXPERTS | {"intermediate_size_mlp": 30, "interleave_moe_layer_step": 2}
TOWER = {"hidden_size": 16, "intermediate_size": 18, "patch_size": 3}
QWEN_TOWER: Settings = TOWER | {"depth": 1, "num_heads": 2, "out_hidden_size": 24, "num_position_embeddings": 9}
DEEP_TOWER = QWEN_TOWER | {"deepstack_visual_indexes": [0]}
PLAIN_TOWER = TOWER | {"num_hidden_layers": 1, "num_attention_heads": 2, "image_size": 12}


def seeing(text: Settings, tower: Settings) -> Settings:
    return {"text_config": text, "vision_config": tower}


MODELS: list[tuple[str, Settings]] = [
    ("LlamaForCausalLM", DENSE | {"attention_bias": True, "mlp_bias": True}),
    ("LlamaForSequenceClassification", DENSE | {"num_labels": 1}),
    ("GraniteForCausalLM", DENSE),
    ("Qwen2ForCausalLM", DENSE | {"tie_word_embeddings": True}),
    ("Qwen2MoeForCausalLM", QWEN_EXPERTS | {"mlp_only_layers": [1]}),
    ("Qwen3ForCausalLM", DENSE),
    ("Qwen3Model", DENSE),
    ("Qwen3MoeForCausalLM", EXPERTS | {"num_experts": 2, "decoder_sparse_step": 2}),
    ("Qwen3NextForCausalLM", QWEN_EXPERTS | HYBRID),
    ("Qwen3_5ForCausalLM", DENSE | HYBRID),
    ("Qwen3_5MoeForCausalLM", QWEN_EXPERTS | HYBRID),
    ("Qwen3_5ForConditionalGeneration", seeing(DENSE | HYBRID, QWEN_TOWER)),
    ("Qwen3_5MoeForConditionalGeneration", seeing(QWEN_EXPERTS | HYBRID, QWEN_TOWER)),
    ("Qwen2_5_VLForConditionalGeneration", seeing(DENSE, QWEN_TOWER)),
    ("Qwen3VLForConditionalGeneration", seeing(DENSE, DEEP_TOWER) | {"tie_word_embeddings": True}),
    ("Qwen3VLMoeForConditionalGeneration", seeing(EXPERTS | {"num_experts": 2}, DEEP_TOWER)),
    ("DeepseekV2ForCausalLM", LATENT | {"q_lora_rank": None}),
    ("DeepseekV3ForCausalLM", LATENT),
    ("DeepseekV32ForCausalLM", INDEXED),
    ("GlmMoeDsaForCausalLM", INDEXED | {"indexer_types": ["full", "shared"]}),
    ("Glm4ForCausalLM", DENSE),
    ("Glm4MoeForCausalLM", SHARED | {"use_qk_norm": True}),
    ("MistralForCausalLM", DENSE | {"attention_bias": True}),
    ("MixtralForCausalLM", LOCAL_EXPERTS),
    ("MiniMaxM2ForCausalLM", LOCAL_EXPERTS),
    ("Gemma2ForCausalLM", DENSE),
    ("Gemma3ForCausalLM", DENSE),
    ("Gemma3ForConditionalGeneration", seeing(DENSE, PLAIN_TOWER)),
    ("Phi3ForCausalLM", DENSE),
    ("GptOssForCausalLM", LOCAL_EXPERTS),
    ("Llama4ForCausalLM", LLAMA4),
    (
        "Llama4ForConditionalGeneration",
        seeing(LLAMA4, PLAIN_TOWER | {"projector_input_dim": 5, "projector_output_dim": 5}),
    ),
    ("GPT2LMHeadModel", SIZES | TOKENS | {"n_positions": 11}),
    ("GPT2LMHeadModel", SIZES | TOKENS | {"n_inner": 13, "tie_word_embeddings": False}),
    ("GPTNeoXForCausalLM", SIZES | {"intermediate_size": 20}),
    ("Olmo2ForCausalLM", DENSE),
]


def build(name: str, settings: Settings) -> Any:
    kind = getattr(transformers, name)
    return kind(kind.config_class(**settings))


def record(name: str, settings: Settings) -> Settings:
    model = build(name, settings)
    with tempfile.TemporaryDirectory() as folder:
        model.save_pretrained(folder)
        with safe_open(Path(folder) / "model.safetensors", "pt") as file:
            names = file.keys()
            shapes = {name: file.get_slice(name).get_shape() for name in names}
        saved = json.loads((Path(folder) / "config.json").read_text())
    # A training script's checkpoint has the names that the model has in memory.
    in_memory = {name: list(tensor.shape) for name, tensor in model.state_dict().items()}
    return {
        "config": saved,
        "parameters": model.num_parameters(),
        "shapes": shapes,
        "only_in_memory": {name: shape for name, shape in in_memory.items() if name not in shapes},
        "only_saved": [name for name in shapes if name not in in_memory],
    }


if __name__ == "__main__":
    lines = (json.dumps(record(*model), separators=(",", ":")) + "\n" for model in MODELS)
    Path("saved.jsonl").write_text("".join(lines))
