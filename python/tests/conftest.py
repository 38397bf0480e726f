import csv
import os
import re
from pathlib import Path

import pytest

# JAX reads this when it starts.
os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=8"
os.environ.setdefault("JAX_PLATFORMS", "cpu")
os.environ.setdefault("GLOG_v", "3")


@pytest.fixture
def root():
    return Path(__file__).resolve().parents[2]


@pytest.fixture
def drawn(tmp_path):
    """A function that reads a figure's own table: for each rank, the indices that it holds of each dimension."""

    def indices(text):
        return [index for begin, end in re.findall(r"(\d+):(\d+)", text) for index in range(int(begin), int(end))]

    def read(figure):
        figure.save(tmp_path / "ranks.csv")
        with open(tmp_path / "ranks.csv", encoding="utf-8-sig", newline="") as file:
            return {int(row["rank"]): [indices(dim) for dim in row["holds"].split(",")] for row in csv.DictReader(file)}

    return read
