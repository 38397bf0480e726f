"""Prints answers.jsonl: what release 0.1 (commit e839c63) answers with --json. Run it in tests/data.

    python release-0.1/record.py PROGRAM

The answers stay as they are for good. Sentences may be reworded, so each is recorded as "…".
"""

import json
import shlex
import subprocess
import sys
import tempfile
from typing import Any

SENTENCE_KEYS = {"message", "remedy", "text", "title", "reason", "notes", "not_checked", "formula", "guess"}
PAIR = "runs/train runs/serve"
BROKEN = "release-0.1/broken.json"
COMMANDS = f"""
info runs/train
info runs/train/strategy
info runs/serve/strategy/rank_0.json --weights runs/serve/checkpoint
info {BROKEN}
info absent.ckpt
info
slices runs/train --param up
slices runs/train/strategy --param down --rank 3
slices runs/train --param upp
slices runs/train --param up --rank 4
slices --layout 'dp=2, tp=2 ((tp, dp), None)' --shape 'bf16[8,8]'
slices --layout 'x=4 [Shard(0)]' --shape 5,2
plan {PAIR} --param up --rank 1
plan runs/train/strategy merged --param down
plan {PAIR} --param moments.up
plan {BROKEN} merged --param head.weight
plan --from 'x=4 (x, None)' --to 'x=4 (None, x)' --shape 8,8 --dtype f32
plan --from 'x=4 (x, None)' --to 'x=4 (None, x)' --shape 8,8 --planner collective
plan --from 'x=4 (x, None)' --to 'x=4 (None, x)' --shape 8,8 --all-to-all
plan --from 'x=4 (x, None)' --to 'x=6 (x, None)' --shape 12,2 --planner direct
plan --from 'x=4 (x, None)' --to 'x=6 (x, None)' --shape 12,2 --planner mindspore
check runs/train --crc
check runs/train --target runs/serve
check runs/train/strategy --weights runs/serve/checkpoint
check runs/serve --target dp=2,tp=4
check {BROKEN} --target merged
diff {PAIR}
diff runs/train/strategy dp=1,tp=4
diff {BROKEN} merged
needs {PAIR}
needs runs/train merged --rank 0
needs {BROKEN} merged
extract runs/train --param up -o OUTPUT.npy
extract runs/train --param down --target runs/serve --rank 1 -o OUTPUT.npy
extract runs/train/strategy --param up -o OUTPUT.npy
verify runs/train --target runs/serve --target-weights runs/converted
verify runs/train --target runs/serve --target-weights runs/serve/checkpoint
verify runs/serve --target runs/train --target-weights runs/train/checkpoint
verify runs/train --target runs/serve --target-weights runs/train/checkpoint
graph release-0.1/mlp-graph.json --rank 3
graph release-0.1/saved-graph.json --operator second
graph dumps/broken
render runs/train --param up -o OUTPUT.svg
render release-0.1/model-scene.json -o OUTPUT.png
render release-0.1/graph-scene.json -o OUTPUT.png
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
    with tempfile.TemporaryDirectory() as scratch:
        for command in COMMANDS.strip().splitlines():
            words = [*shlex.split(command), "--json"]
            filled = [word.replace("OUTPUT", f"{scratch}/out") for word in words]
            run = subprocess.run([program, *filled], capture_output=True, text=True)
            answer = json.loads(run.stdout.replace(f"{scratch}/out", "OUTPUT") or "null")
            record = {"args": words, "status": run.returncode, "answer": without_sentences(answer)}
            print(json.dumps(record, ensure_ascii=False, separators=(",", ":")))


if __name__ == "__main__":
    main(sys.argv[1])
