"""Times Shardscope beside its peers, on the same inputs in the same run, and prints a Markdown table."""

import argparse
import json
import os
import re
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from conversions import convert, convert_scaling, convert_tensors, convert_tmpfs, pytorch, zero
from models import Model, write_chain
from screen import Screen
from timing import MIB, Bench, Row, Words, duration, faster, output_of, process_seconds, within

LLAMA_70B = Model(layers=80, dp=128, tp=8, optimizer_shards=8)
LLAMA_405B = replace(LLAMA_70B, layers=126)


def serving(model: Model, devices: int) -> Model:
    return replace(model, dp=devices // 4, tp=4, stages=1, optimizer_shards=0)


def operators(bench: Bench) -> Iterator[Row]:
    ours = bench.benchmarks("operatorLists")["operatorLists"]
    theirs = bench.ask(bench.mindspore, "operator_lists", ours["label"])
    assert ours["operators"] == theirs["operators"], "the two did not do the same work"
    peer = f"MindSpore {theirs['version']}"
    yield faster("Every rank's operator list, 1,024 devices", ours["seconds"], peer, theirs["seconds"], 200)


def collective(bench: Bench) -> Iterator[Row]:
    slowest = max(run["seconds"] for run in bench.benchmarks("collectivePlan").values())
    yield Row("A `collective` plan, 4-D tensor, 4,096 devices", duration(slowest), "", "", "50 ms", slowest <= 0.05)


def training(bench: Bench) -> Iterator[Row]:
    seconds = bench.benchmarks("whatFits")["whatFits"]["seconds"]
    yield Row("What fits, Llama-3 405B on 16,384 devices", duration(seconds), "", "", "100 ms", seconds <= 0.1)
    job = Path(__file__).with_name("deepseek-v3.yaml")
    seconds = process_seconds(bench.program("fit", job, "--devices", "2048", "--batch", "16384", "--json"))
    yield Row("`fit`, DeepSeek-V3's YAML on 2,048 devices", duration(seconds), "", "", "100 ms", seconds <= 0.1)
    slowest = max(run["slowest_seconds"] for run in bench.benchmarks("timeline").values())
    work = "The timeline's slowest frame, 64 stages × 512 micro-batches"
    yield Row(work, duration(slowest), "", "", "33 ms", slowest <= 0.033)


def needs(bench: Bench) -> Iterator[Row]:
    target = serving(LLAMA_70B, 256)
    files = [bench.file(LLAMA_70B), bench.file(target)]
    command = bench.program("needs", *files, "--json")
    theirs = bench.ask(bench.mindspore, "needs", *files, "0", "101", "255")
    answer = json.loads(output_of(command))["ranks"]
    assert all(answer[int(rank)]["mindspore"] == needed for rank, needed in theirs["needed"].items()), "other answers"
    work = "`needs`, 2,169 entries, 1,024 → 256 devices"
    yield faster(work, process_seconds(command), "MindSpore", theirs["seconds"] * target.devices, 1000)


def draw(bench: Bench) -> Iterator[Row]:
    ours = bench.benchmarks("drawTensor")["drawTensor"]
    theirs = bench.ask(bench.pytorch, "draw", *ours["label"].split())
    peer = f"PyTorch {theirs['version'].split('+')[0]}"
    yield faster("Drawing a tensor on 4,096 devices", ours["seconds"], peer, theirs["seconds"], 25)


def show(bench: Bench) -> Iterator[Row]:
    for python, peer, job in ((bench.jax, "JAX", "show_array"), (bench.pytorch, "PyTorch", "show_dtensor")):
        run = bench.ask_with_package(python, job)
        work = f"`show()` of a {peer} array on 4,096 devices"
        yield faster(work, run["ours"], f"{peer} {run['version'].split('+')[0]}", run["seconds"], 5)


def program(bench: Bench) -> Iterator[Row]:
    file = bench.scratch / "large.hlo.txt"
    theirs = bench.ask(bench.jax, "large_program", file)
    command = bench.program("graph", file)
    size = file.stat().st_size
    work = f"`graph`, a compiled XLA program of {size / 1e6:.0f} MB"
    yield faster(work, process_seconds(command, runs=2), f"jaxlib {theirs['version']}", theirs["seconds"], 1)
    peak = bench.peak_bytes(command)
    yield Row(
        "The same, peak memory", f"{peak / MIB:.0f} MiB", "", f"{peak / size:.1f}× the file", "4×", peak < 4 * size
    )


def frames(bench: Bench) -> Iterator[Row]:
    runs = bench.benchmarks("frame|plainRectangles")
    for devices in (16384, 131072):
        plain = runs[f"plainRectangles/{devices}"]["seconds"]
        for motion in ("pan", "zoom", "hover", "play"):
            pictures = [run for name, run in runs.items() if re.match(rf"frame/{motion}/\w+/{devices}\b", name)]
            slowest = max(run["slowest_seconds"] for run in pictures)
            row = within(f"The slowest frame of {motion}, {devices:,} devices", slowest, "rectangles", plain, 4)
            row.target, row.met = "4×, 16 ms", row.met and slowest < 0.016
            row.ours += f" (average {duration(max(run['seconds'] for run in pictures))})"
            yield row


def files_page(bench: Bench) -> Iterator[Row]:
    slowest = max(run["slowest_seconds"] for run in bench.benchmarks("^files").values())
    yield Row("The Files page's slowest frame, 8 to 4,096 files", duration(slowest), "", "", "16 ms", slowest <= 0.016)


def start(bench: Bench) -> Iterator[Row]:
    file = bench.file(LLAMA_405B)
    with Screen(bench.scratch) as screen:
        ours, peak = min(screen.first_picture(bench.program(file)) for _ in range(5))
    theirs = process_seconds(bench.peer(bench.mindspore, "read", file), runs=3)
    yield faster("Start to first picture, 3,411 entries, 1,024 devices", ours, "MindSpore", theirs, 10)
    yield Row("The same, peak memory", f"{peak / MIB:.0f} MiB", "", "", "150 MiB", peak < 150 * MIB)


def stalls(bench: Bench) -> Iterator[Row]:
    def pair(model: Model) -> list[Path]:
        return [bench.file(model), bench.file(serving(model, model.devices // 4))]

    inputs = {
        "3,411 entries on 1,024 devices": pair(LLAMA_405B),
        "1,048,576 devices": pair(replace(LLAMA_405B, dp=1 << 17)),
        "1,000,008 entries": pair(replace(LLAMA_405B, layers=37037)),
        "a graph of 50,000 operators": [write_chain(bench.scratch / "chain.json", 50_000)],
    }
    for name, paths in inputs.items():
        options = ["--benchmark_filter=stalls", "--benchmark_format=json"]
        run = json.loads(output_of([bench.build / "tests/bench/shardscope_bench", *options, *paths]))["benchmarks"][0]
        assert "label" not in run, f"the window reported: {run['label']}"
        longest, action = max((seconds, key) for key, seconds in run.items() if key.startswith("stall "))
        work = f"The GUI thread's longest stall, {name}"
        yield Row(work, duration(longest), "", f"in {action.removeprefix('stall ')}", "100 ms", longest < 0.1)


def check(bench: Bench) -> Iterator[Row]:
    target = bench.file(serving(LLAMA_405B, 256))
    for stages, text in ((1, "one stage"), (8, "8 stages")):
        folder = bench.folder(replace(LLAMA_405B, dp=LLAMA_405B.dp // stages, stages=stages))
        ours = process_seconds(bench.program("check", folder, "--target", target))
        reading = process_seconds(["cat", *folder.iterdir(), target])
        yield within(f"`check --target`, 1,024 files of {text} → 256 devices", ours, "`cat`", reading, 20)


def scaling(bench: Bench) -> Iterator[Row]:
    def converting(subcommand: str, source: Path, target: Model) -> Words:
        return bench.program(
            subcommand, source, *(["--target"] if subcommand == "check" else []), bench.file(target), "--json"
        )

    def parameters(factor: int) -> Words:
        model = replace(LLAMA_405B, layers=370 * factor)
        return converting("check", bench.file(model), serving(model, 256))

    def files(factor: int) -> Words:
        model = replace(LLAMA_405B, dp=16 * factor)
        return converting("check", bench.folder(model), serving(model, 32))

    def needing(factor: int) -> Words:
        model = replace(LLAMA_70B, dp=1024 * factor)
        return converting("needs", bench.file(model), serving(model, model.devices // 4))

    def mesh(factor: int) -> str:
        return f"dp={800 * factor}, tp=128"

    def slices(factor: int) -> Words:
        return bench.program("slices", "--layout", f"{mesh(factor)} (dp, tp)", "--shape", "128000,128000", "--json")

    def plan(factor: int) -> Words:
        layouts = ["--from", f"{mesh(factor)} (dp, tp)", "--to", f"{mesh(factor)} (None, tp)"]
        return bench.program("plan", *layouts, "--shape", "128000,128000")

    commands: dict[str, Callable[[int], Words]] = {
        "`check --target`, 9,999 → 99,909 entries": parameters,
        "`check --target`, 99,909 → 999,009 entries": lambda factor: parameters(10 * factor),
        "`check --target`, 128 → 1,280 files": files,
        "`needs`, 8,192 → 81,920 devices": needing,
        "`slices --json`, 102,400 → 1,024,000 devices": slices,
        "`plan`, 102,400 → 1,024,000 devices": plan,
    }
    for work, command_for in commands.items():
        small, large = ((process_seconds(each, runs=3), bench.peak_bytes(each)) for each in map(command_for, (1, 10)))
        ratios = [after / before for before, after in zip(small, large, strict=True)]
        before, after = (f"{duration(seconds)}, {peak / MIB:.0f} MiB" for seconds, peak in (small, large))
        result = f"{ratios[0]:.1f}× the time, {ratios[1]:.1f}× the memory"
        target = 11 if "`check" in work else 12
        yield Row(f"Ten times: {work}", after, f"a tenth: {before}", result, f"{target}×", max(ratios) <= target)


def main() -> None:
    every = (operators, collective, training, needs, draw, show, frames, files_page, start, stalls, check, scaling)
    conversions = (convert, convert_tmpfs, convert_tensors, pytorch, zero, convert_scaling)
    jobs = {job.__name__: job for job in (*every, program, *conversions)}
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"only these of {', '.join(jobs)}")
    parser.add_argument("--build", type=Path, required=True, help="the release build")
    parser.add_argument("--mindspore", type=Path, required=True, help="a Python that has MindSpore")
    parser.add_argument("--pytorch", type=Path, required=True, help="a Python that has PyTorch, DeepSpeed and tabulate")
    parser.add_argument("--jax", type=Path, required=True, help="a Python that has JAX and rich")
    options = parser.parse_args()
    if unknown := set(options.rows) - set(jobs):
        parser.error(f"there are no rows {', '.join(unknown)}")
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"{os.cpu_count()} cores", *processor[:1], sep=" of ")
    print("\n| Work | Shardscope | Reference | Result | Target |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options.build, options.mindspore, options.pytorch, options.jax, Path(scratch))
        for name in options.rows or jobs:
            for row in jobs[name](bench):
                print(row, flush=True)


if __name__ == "__main__":
    main()
