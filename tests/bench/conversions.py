"""The rows for `convert`: its time against a copy of its output, its memory, and how both grow."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from checkpoints import Run, write_qwen3
from models import COLUMN, ROW
from timing import MIB, Bench, Row, Words, duration, output_of, process_seconds, within


def seconds_writing(command: Words, output: Path) -> float:
    """It begins with no output and with a disk that has nothing left to do."""
    shutil.rmtree(output, ignore_errors=True)
    os.sync()
    start = time.perf_counter()
    output_of(command)
    return time.perf_counter() - start


def converting(bench: Bench, output: Path, *arguments: str | Path) -> Words:
    return [bench.build / "shardscope-cli", "convert", *arguments, "-o", output]


def converting_run(bench: Bench, output: Path, files: tuple[Path, Path, Path]) -> Words:
    return converting(bench, output, files[1], "--weights", files[0], "--target", files[2])


def memory_row(bench: Bench, work: str, command: Words, output: Path, peer: str = "") -> Row:
    shutil.rmtree(output, ignore_errors=True)
    peak = bench.peak_bytes(command)
    return Row(work, f"{peak / MIB:.0f} MiB", peer, "", "256 MiB", peak <= 256 * MIB)


def against_copy(
    bench: Bench, work: str, command: Words, output: Path, peer: str = "", target: float = 1.2
) -> Iterator[Row]:
    copy = output.with_name("copy")
    copying: Words = ["sh", "-c", 'cp -r --reflink=never "$0" "$1" && sync -f "$1"', output, copy]
    # The three take turns, because the speed of a disk drifts.
    rounds = [
        (
            seconds_writing(command, output),
            seconds_writing([*command, "--no-verify"], output),
            seconds_writing(copying, copy),
        )
        for _ in range(3)
    ]
    verified, unverified, copied = map(min, zip(*rounds, strict=True))
    shutil.rmtree(copy)
    size = sum(file.stat().st_size for file in output.rglob("*") if file.is_file())
    yield within(f"`convert --no-verify`, {work}, {size / 1024 / MIB:.1f} GiB", unverified, "copy", copied, 1.5)
    yield within("The same, verified", verified, "copy", copied, target)
    yield memory_row(bench, "The same, peak memory", command, output, peer)


def convert(bench: Bench) -> Iterator[Row]:
    source, output, back = (bench.scratch / name for name in ("source", "output", "back"))
    for work, tensor_map in (("row cuts", COLUMN), ("column cuts", ROW)):
        files = Run(32, (4096, 4096), tensor_map, dp=2, tp=4).write(source, target_tp=2)
        peer = bench.peer(bench.mindspore, "convert", *files, back)
        theirs = bench.ask(bench.mindspore, *peer[2:])["seconds"]
        shutil.rmtree(back)
        summary = f"MindSpore: {bench.peak_bytes(peer) / MIB:,.0f} MiB and {duration(theirs)}"
        shutil.rmtree(back)
        yield from against_copy(bench, work, converting_run(bench, output, files), output, summary)
        shutil.rmtree(source)

    for work, layers, experts, degrees in (("interleaved rows", 6, 0, "tp=4"), ("experts", 2, 128, "tp=4,ep=4")):
        there = converting(bench, output, write_qwen3(source, layers, experts), "--target", degrees)
        yield from against_copy(bench, f"{work} from Hugging Face", there, output)
        shutil.rmtree(source)
        home = converting(bench, back, output, "--target", "hf")
        yield from against_copy(bench, f"{work} to Hugging Face", home, back)
        shutil.rmtree(back)

    files = Run(1, (32768, 16384), ROW, dp=1, tp=4).write(source, target_tp=2)
    yield memory_row(bench, "`convert`, peak memory, one tensor of 2 GiB", converting_run(bench, output, files), output)
    shutil.rmtree(source)
    shutil.rmtree(output)


def convert_tmpfs(bench: Bench) -> Iterator[Row]:
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        output = Path(folder) / "output"
        files = Run(32, (4096, 4096), COLUMN, dp=1, tp=4).write(Path(folder) / "source", target_tp=2)
        yield from against_copy(bench, "row cuts on tmpfs", converting_run(bench, output, files), output, target=1)


def convert_tensors(bench: Bench) -> Iterator[Row]:
    source, output = bench.scratch / "source", bench.scratch / "output"
    command = converting_run(bench, output, Run(200_000, (4, 64), ROW, dp=1, tp=4).write(source, target_tp=2))
    yield memory_row(bench, "`convert`, peak memory, 200,000 tensors", command, output)
    shutil.rmtree(source)
    command = converting(bench, output, write_qwen3(source, 130, 512, shrink=64), "--target", "hf")
    yield memory_row(bench, "`convert`, peak memory, 200,000 tensors of Hugging Face", command, output)
    shutil.rmtree(source)
    shutil.rmtree(output)


def pytorch(bench: Bench) -> Iterator[Row]:
    source, output = bench.scratch / "source", bench.scratch / "output"
    writer: Words = [bench.pytorch, Path(__file__).with_name("torch_peer.py")]
    output_of([*writer, "values", source])
    to_torch = ["-m", "torch.distributed.checkpoint.format_utils", "dcp_to_torch", str(source), str(output / "all.pt")]
    merge = ["-m", "accelerate.commands.accelerate_cli", "merge-weights", str(source), str(output)]
    peers = []
    for name, arguments in (("`dcp_to_torch_save`", to_torch), ("`accelerate merge-weights`", merge)):
        output.mkdir()
        start = time.perf_counter()
        peak = bench.peak_bytes([bench.pytorch, *arguments])
        peers.append(f"{name}: {peak / MIB:,.0f} MiB and {duration(time.perf_counter() - start)}")
        shutil.rmtree(output)
    merging = converting(bench, output, source, "--target", "merged")
    yield from against_copy(bench, "from PyTorch", merging, output, "; ".join(peers))
    shutil.rmtree(output)
    shutil.rmtree(source)

    output_of([*writer, "chunks", source])
    opening: Words = [bench.build / "shardscope-cli", "info", source]
    seconds, peak = process_seconds(opening, runs=3), bench.peak_bytes(opening)
    ours, met = f"{duration(seconds)}, {peak / MIB:.0f} MiB", seconds < 5 and peak < 1024 * MIB
    yield Row("`info`, PyTorch's metadata of a million slices", ours, "", "", "5 s, 1 GiB", met)
    shutil.rmtree(source)


def zero(bench: Bench, mib: int = 2048) -> Iterator[Row]:
    source, output, theirs = (bench.scratch / name for name in ("source", "output", "theirs"))
    output_of([bench.pytorch, Path(__file__).with_name("zero_peer.py"), source, str(mib)])
    to_fp32: Words = [bench.pytorch, "-m", "deepspeed.utils.zero_to_fp32", source, theirs, "--safe_serialization"]
    peak = bench.peak_bytes(to_fp32)
    seconds = min(seconds_writing(to_fp32, theirs) for _ in range(3))
    peer = f"`zero_to_fp32`: {peak / MIB:,.0f} MiB and {duration(seconds)}"
    merging = converting(bench, output, source, "--target", "merged", "--weights-only")
    yield from against_copy(bench, "from ZeRO 3", merging, output, peer)
    # The two did the same work.
    output_of([bench.build / "shardscope-cli", "verify", theirs, "--target", "merged", "--target-weights", output])
    for folder in (source, output, theirs):
        shutil.rmtree(folder)


def convert_scaling(bench: Bench) -> Iterator[Row]:
    source, output = bench.scratch / "source", bench.scratch / "output"
    few_bytes = Run(16, (1024, 4096), ROW, dp=1, tp=4)
    few_tensors = Run(2000, (64, 64), ROW, dp=1, tp=4)
    few_ranks = Run(64, (256, 3840), ROW, dp=1, tp=128)
    sizes = {
        "256 MiB → 2.5 GiB": ((few_bytes, 2), (replace(few_bytes, shape=(10240, 4096)), 2)),
        "2,000 → 20,000 tensors": ((few_tensors, 2), (replace(few_tensors, tensors=20000), 2)),
        "128 to 96 ranks → 1,280 to 960": ((few_ranks, 96), (replace(few_ranks, tp=1280), 960)),
    }
    for work, pair in sizes.items():
        times, peak = [], 0
        for run, target_tp in pair:
            command = converting_run(bench, output, run.write(source, target_tp))
            times.append(min(seconds_writing(command, output) for _ in range(3)))
            shutil.rmtree(output)
            peak = bench.peak_bytes(command)
            shutil.rmtree(source)
        row = within(f"Ten times: `convert`, {work}", times[1], "a tenth", times[0], 12)
        yield replace(row, ours=f"{row.ours}, {peak / MIB:.0f} MiB", met=row.met and peak <= 256 * MIB)
    shutil.rmtree(output)
