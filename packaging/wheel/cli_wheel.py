"""Makes the wheel shardscope-cli from the tarball of the static command line.

Usage: cli_wheel.py TARBALL OUTPUT_FOLDER
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

METADATA = """Metadata-Version: 2.4
Name: shardscope-cli
Version: {version}
Summary: Check and convert sharded checkpoints: Shardscope's command line as one static program
License-Expression: GPL-3.0-or-later
License-File: LICENSE
Classifier: Operating System :: POSIX :: Linux
Description-Content-Type: text/markdown

This wheel installs the program `shardscope-cli`, which needs no libraries. It has every subcommand of Shardscope but
`render`. The window and the Python package are in the wheel `shardscope`.
"""
# A static program needs no glibc at all. This is the oldest tag that pip knows on both kinds of machine.
WHEEL = """Wheel-Version: 1.0
Generator: shardscope
Root-Is-Purelib: false
Tag: py3-none-manylinux_2_17_{machine}
Tag: py3-none-manylinux2014_{machine}
"""


def main(tarball: Path, output: Path) -> None:
    stem = tarball.name.removesuffix(".tar.gz")
    version, _, machine = stem.removeprefix("shardscope-cli-").split("-")
    with tempfile.TemporaryDirectory() as name:
        subprocess.run(["tar", "-xzf", tarball, "-C", name], check=True)
        files, tree = Path(name, stem), Path(name, "wheel")
        details = tree / f"shardscope_cli-{version}.dist-info"
        shutil.copytree(files / "bin", tree / f"shardscope_cli-{version}.data/scripts")
        shutil.copytree(files / "licences", details / "licenses/bundled")
        shutil.copy(files / "LICENSE", details / "licenses")
        (details / "METADATA").write_text(METADATA.format(version=version))
        (details / "WHEEL").write_text(WHEEL.format(machine=machine))
        subprocess.run([sys.executable, "-m", "wheel", "pack", tree, "--dest-dir", output], check=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
