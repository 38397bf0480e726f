"""Writes large checkpoints with PyTorch, for the rows that convert and open them: torch_peer.py JOB FOLDER"""

import pickle
import sys
from pathlib import Path

import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
from torch.distributed.checkpoint import filesystem, metadata
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import DTensor, Shard


def save_rank(rank: int, folder: Path) -> None:
    dist.init_process_group("gloo", init_method=f"file://{folder}.store", rank=rank, world_size=4)
    mesh = init_device_mesh("cpu", (2, 2))
    state = {}
    for number in range(128):
        placements, tile = ([Shard(0), Shard(1)], (512, 2048)) if number % 3 == 0 else ([Shard(0)] * 2, (1024, 1024))
        state[f"layers.{number}.weight"] = DTensor.from_local(torch.rand(tile).bfloat16(), mesh, placements)
    dcp.save(state, checkpoint_id=folder)
    dist.destroy_process_group()


def save_many_chunks(folder: Path, tensors: int = 1000, ranks: int = 1000) -> None:
    """Only the metadata is real. The files have the right length, and no content."""
    entries, places = {}, {}
    files = [f"__{rank}_0.distcp" for rank in range(ranks)]
    for number in range(tensors):
        name = f"model.layers.{number}.weight"
        chunks = [metadata.ChunkStorageMetadata(torch.Size([8 * r, 0]), torch.Size([8, 4096])) for r in range(ranks)]
        properties = metadata.TensorProperties(torch.bfloat16)
        entries[name] = metadata.TensorStorageMetadata(properties, torch.Size([8 * ranks, 4096]), chunks)
        for rank, chunk in enumerate(chunks):
            key = metadata.MetadataIndex(name, list(chunk.offsets), rank)
            places[key] = filesystem._StorageInfo(files[rank], 67113 * number, 67113)
    folder.mkdir()
    with (folder / ".metadata").open("wb") as stream:
        pickle.dump(metadata.Metadata(entries, storage_data=places), stream)
    for name in files:
        with (folder / name).open("wb") as stream:
            stream.truncate(67113 * tensors)


if __name__ == "__main__":
    if sys.argv[1] == "chunks":
        save_many_chunks(Path(sys.argv[2]))
    else:
        torch.multiprocessing.spawn(save_rank, (Path(sys.argv[2]),), nprocs=4)
