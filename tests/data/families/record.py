"""Records the names and shapes that transformers saves for a tiny model of each family. Run it in this folder."""

import json
import tempfile
from pathlib import Path
from typing import Any

from safetensors import safe_open
from transformers import AutoConfig, AutoModelForCausalLM

SIZES = {"vocab_size": 50, "hidden_size": 24, "num_hidden_layers": 2, "num_attention_heads": 4}
DENSE = SIZES | {"num_key_value_heads": 2, "intermediate_size": 20}
EXPERTS = DENSE | {"num_experts_per_tok": 2, "moe_intermediate_size": 10}
LATENT = {"q_lora_rank": 7, "kv_lora_rank": 5, "qk_nope_head_dim": 3, "qk_rope_head_dim": 4, "v_head_dim": 9}
MODELS: list[tuple[str, dict[str, Any]]] = [
    ("llama", DENSE | {"attention_bias": True}),
    ("qwen2", DENSE | {"tie_word_embeddings": True}),
    ("qwen3", DENSE | {"head_dim": 8}),
    ("qwen3_moe", EXPERTS | {"num_experts": 3}),
    ("deepseek_v3", EXPERTS | LATENT | {"n_routed_experts": 4, "first_k_dense_replace": 1, "num_key_value_heads": 4}),
    ("mistral", DENSE | {"head_dim": 8, "attention_bias": True}),
    ("mixtral", DENSE | {"num_local_experts": 3}),
    ("gpt2", SIZES | {"n_positions": 11}),
    ("gpt2", SIZES | {"n_inner": 13, "tie_word_embeddings": False}),
    ("olmo2", DENSE),
]


def record(model_type: str, settings: dict[str, Any]) -> dict[str, Any]:
    config = AutoConfig.for_model(model_type, pad_token_id=0, bos_token_id=1, eos_token_id=2, **settings)
    model = AutoModelForCausalLM.from_config(config)
    with tempfile.TemporaryDirectory() as folder:
        model.save_pretrained(folder)
        with safe_open(Path(folder) / "model.safetensors", "pt") as file:
            names = file.keys()
            shapes = {name: file.get_slice(name).get_shape() for name in names}
        saved = json.loads((Path(folder) / "config.json").read_text())
    return {"config": saved, "parameters": model.num_parameters(), "shapes": shapes}


Path("saved.jsonl").write_text("".join(json.dumps(record(*model)) + "\n" for model in MODELS))
