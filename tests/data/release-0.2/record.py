"""Records what release 0.2.0 (commit 748856e) answers with --json, and what it writes. Run it in tests/data.

    python release-0.2/record.py PROGRAM

Sentences may be reworded, so each is recorded as "…". The files in scenes/ were saved from that release's window.
"""

import json
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

HERE = Path("release-0.2")
SENTENCE_KEYS = {"message", "remedy", "text", "title", "reason", "notes", "not_checked", "formula", "guess", "ranking"}
WRITTEN = f"""
convert qwen3/hf --target tp=2,pp=2 -o {HERE}/outputs/ranks
convert qwen3/hf --target tp=2 --format ckpt -o {HERE}/outputs/ranks-ckpt
convert qwen3/hf --target merged -o {HERE}/outputs/merged
convert qwen3/hf --target unified -o {HERE}/outputs/unified
convert qwen3/hf --target unified --format ckpt -o {HERE}/outputs/unified-ckpt
convert qwen3/hf --target hf -o {HERE}/outputs/hf
info qwen3/run.yaml -o {HERE}/outputs/strategy.ckpt
info qwen3/run.yaml -o {HERE}/outputs/strategy.json
"""
PAIR = "runs/train runs/serve"
COMMANDS = f"""
info runs/train
info qwen3/hf
info qwen3/hf/config.json
info qwen3/run.yaml
info runs/train dp=1,tp=4 -o OUTPUT.json
info pytorch/dcp
info pytorch/ranks
info {HERE}/outputs/strategy.ckpt
info {HERE}/outputs/strategy.json
slices runs/train --param up
slices qwen3/run.yaml --param decoder.layers.0.self_attention.linear_qkv.weight --rank 1
slices pytorch/ranks --param up.weight
slices --layout 'dp=2, tp=2 ((tp, dp), None)' --shape 'bf16[seq=8,d=8]'
plan {PAIR} --param up --rank 1
plan --from 'x=4 (x, None)' --to 'x=4 (None, x)' --shape 8,8 --dtype f32 --planner collective
plan --from 'x=4 [Partial()]' --to '[Shard(0)]' --shape 8,8
multiply 'A[I, J_x] * B[J_x, K] -> C[I, K]' --mesh x=4 --backward
multiply 'A[I_x, J] * B[J, K_x] -> C[I_x, K]' --mesh x=2 --sizes I=4,J=2,K=6 --cheapest
step toy --degrees dp=2,tp=2,pp=2 --zero 1 --micro-batches 4
step qwen3-30b-a3b --degrees dp=8,ep=8 --zero 3 --recompute
step qwen3/run.yaml
step 7.5B --degrees dp=64 --zero 2
step llama3-70b --degrees tp=16
fit toy --devices 4 --batch 8
check runs/train --crc
check runs/train --target runs/serve
check qwen3/hf
check qwen3/run.yaml --target tp=8
check pytorch/dcp --crc
check release-0.1/broken.json --ignore size-indivisible
diff {PAIR}
diff qwen3/hf unified
needs {PAIR}
needs qwen3/run.yaml dp=1,tp=1,pp=1 --rank 0
extract qwen3/hf --param lm_head.weight -o OUTPUT.npy
extract pytorch/dcp --param up.weight -o OUTPUT.npy
convert runs/train --target runs/serve/strategy -o OUTPUT-1
convert runs/train --target merged --dtype bf16 --weights-only -o OUTPUT-2
convert qwen3/hf --target hf -o OUTPUT-3
convert qwen3/hf --target qwen3/run.yaml --part 1/2 --dry-run -o OUTPUT-4
convert pytorch/dcp --target merged --weights-only -o OUTPUT-5
convert runs/train --target hf -o OUTPUT-6
verify runs/train --target runs/serve --target-weights runs/converted
verify qwen3/hf --target tp=2,pp=2 --target-weights {HERE}/outputs/ranks
verify qwen3/hf --target hf --target-weights {HERE}/outputs/hf
graph release-0.1/mlp-graph.json --rank 3
graph dumps/broken
render qwen3/run.yaml --page overview -o OUTPUT.svg
render toy --page training --degrees dp=4 -o OUTPUT.png
render release-0.1/lesson.json --all-slides -o OUTPUT.html
"""


def without_sentences(value: Any, is_sentence: bool = False) -> Any:
    if isinstance(value, dict):
        # A layout's text in each notation is no sentence.
        kept = {"text"} if "notation" in value else set()
        return {key: without_sentences(item, key in SENTENCE_KEYS - kept) for key, item in value.items()}
    if isinstance(value, list):
        return [without_sentences(item, is_sentence) for item in value]
    return "…" if is_sentence and isinstance(value, str) else value


def main(program: str) -> None:
    for command in WRITTEN.strip().splitlines():
        subprocess.run([program, *shlex.split(command)], capture_output=True, check=True)
    with tempfile.TemporaryDirectory() as scratch, open(HERE / "answers.jsonl", "w", encoding="utf-8") as answers:
        for command in COMMANDS.strip().splitlines():
            words = [*shlex.split(command), "--json"]
            filled = [word.replace("OUTPUT", f"{scratch}/out") for word in words]
            run = subprocess.run([program, *filled], capture_output=True, text=True)
            answer = json.loads(run.stdout.replace(f"{scratch}/out", "OUTPUT") or "null")
            record = {"args": words, "status": run.returncode, "answer": without_sentences(answer)}
            print(json.dumps(record, ensure_ascii=False, separators=(",", ":")), file=answers)


if __name__ == "__main__":
    main(sys.argv[1])
