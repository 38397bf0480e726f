"""Saves a tiny Qwen3 with a tokenizer, as transformers 5.27 does: python record.py FOLDER"""

import sys

import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import PreTrainedTokenizerFast, Qwen3Config, Qwen3ForCausalLM

torch.manual_seed(0)
sizes = {"vocab_size": 8, "hidden_size": 4, "intermediate_size": 6, "num_hidden_layers": 2, "head_dim": 2}
config = Qwen3Config(**sizes, num_attention_heads=4, num_key_value_heads=2, max_position_embeddings=32, eos_token_id=1)
model = Qwen3ForCausalLM(config)
for weight in model.parameters():
    torch.nn.init.normal_(weight)
model.generation_config.eos_token_id = [1, 7]
model.save_pretrained(sys.argv[1])

words = Tokenizer(models.WordLevel({word: number for number, word in enumerate("? . a b c d e !".split())}, "?"))
words.pre_tokenizer = pre_tokenizers.Whitespace()
template = "{% for message in messages %}{{ message.content }} .{% endfor %}"
PreTrainedTokenizerFast(tokenizer_object=words, eos_token=".", chat_template=template).save_pretrained(sys.argv[1])
