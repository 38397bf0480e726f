"""Makes the portable wheel: it adds Qt, its libraries, the fonts and the licences to a wheel with only the program.

Usage: desktop_wheel.py PLAIN_WHEEL CONDA_PREFIX OUTPUT_FOLDER
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from elftools.elf.elffile import ELFFile

PLATFORM = "manylinux_2_28_x86_64"
LARGEST_WHEEL = 60_000_000
# All that the wheel takes from the system. Even libX11 is bundled, because a server that runs `render` may lack it.
GLIBC = re.compile(r"ld-linux.*|lib(c|m|dl|pthread|rt|resolv|util)\.so.*")
PLUGINS = (
    "platforms/libqoffscreen.so",
    "platforms/libqxcb.so",
    "platforminputcontexts/libcomposeplatforminputcontextplugin.so",
    "platforminputcontexts/libibusplatforminputcontextplugin.so",
    "platformthemes/libqxdgdesktopportal.so",
    "iconengines/libqsvgicon.so",
    "imageformats/libqsvg.so",
)
# Debian's package, and its files.
FONTS = {
    "fonts-inter": [f"opentype/inter/Inter-{face}.otf" for face in ("Regular", "Italic", "Medium", "SemiBold", "Bold")],
    "fonts-jetbrains-mono": [f"truetype/jetbrains-mono/JetBrainsMono-{face}.ttf" for face in ("Regular", "Bold")],
    "fonts-dejavu-core": [f"truetype/dejavu/DejaVuSans{face}.ttf" for face in ("", "-Bold", "Mono")],
    "fonts-wqy-microhei": ["truetype/wqy/wqy-microhei.ttc"],
}
# These are compiled into the program, or come from Debian's source.
CONDA_HEADERS = ("cli11", "nlohmann_json")
DEBIAN_LIBRARIES = ("libprotozero-dev", "libqcustomplot-dev")
# conda-forge ships these without a licence's text, so Debian's copy stands in.
DEBIAN_LICENCES = {"libgcc": "libstdc++6", "libstdcxx": "libstdc++6", "libfreetype6": "libfreetype6"}
# The wheel has its own C++ runtime. Other names for its symbol versions keep it apart from the system's, and show
# auditwheel that the system's is not needed. Each pair has equal lengths, so nothing in a file moves.
PRIVATE_VERSIONS = {b"GLIBCXX_": b"OWN_CXX_", b"CXXABI_": b"OWNABI_", b"GCC_": b"OWN_"}


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def add_libraries(program: Path, conda: Path) -> list[Path]:
    """Copies the plugins, and all that they and the program need. Returns the files' places in the conda prefix."""
    taken = [Path("lib/qt6/plugins") / plugin for plugin in PLUGINS]
    waiting = [program / "bin/shardscope", *(conda / file for file in taken)]
    while waiting:
        for name in output_of("patchelf", "--print-needed", waiting.pop()).split():
            if not GLIBC.fullmatch(name) and Path("lib", name) not in taken:
                taken.append(Path("lib", name))
                waiting.append(conda / "lib" / name)
    for file in taken:
        (program / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(conda / file, program / file)
    for file in (Path("bin/shardscope"), *taken):
        output_of("strip", "--strip-unneeded", program / file)
        # RPATH goes before LD_LIBRARY_PATH, in which clusters often have another Qt or C++ runtime.
        folder = "$ORIGIN/" + "../" * len(file.parent.parts) + "lib"
        output_of("patchelf", "--force-rpath", "--set-rpath", folder, program / file)
        rename_runtime_versions(program / file)
    (program / "bin/qt.conf").write_text("[Paths]\nPrefix = ..\nPlugins = lib/qt6/plugins\n")
    return taken


def rename_runtime_versions(file: Path) -> None:
    with file.open("r+b") as stream:
        names: Any = ELFFile(stream).get_section_by_name(".dynstr")  # type: ignore[no-untyped-call,unused-ignore]
        text = names.data()
        for public, private in PRIVATE_VERSIONS.items():
            text = re.sub(b"(?<=\0)" + public + rb"(?=\d|TM_|FLOAT128)", private, text)
        stream.seek(names["sh_offset"])
        stream.write(text)


def add_fonts(program: Path) -> None:
    folder = program / "fonts"
    folder.mkdir()
    shutil.copyfile(Path(__file__).with_name("fonts.conf"), folder / "fonts.conf")
    for files in FONTS.values():
        for file in files:
            shutil.copy(Path("/usr/share/fonts", file), folder)


def add_licences(folder: Path, conda: Path, libraries: list[Path]) -> None:
    """A folder for each bundled package, and a list that says where its source is."""
    packages = [json.loads(file.read_text()) for file in sorted(conda.glob("conda-meta/*.json"))]
    owners = {file: package for package in packages for file in package["files"]}
    used = {package["name"]: package for package in packages if package["name"] in CONDA_HEADERS}
    for library in libraries:
        if "QCustomPlot" not in library.name:
            owner = owners[str((conda / library).resolve().relative_to(conda))]
            used[owner["name"]] = owner
    lines = ["This wheel bundles these packages. Each has a folder here with its licence.", ""]
    for name, package in sorted(used.items()):
        if name in DEBIAN_LICENCES:
            add_debian_licence(folder / name, DEBIAN_LICENCES[name])
        else:
            shutil.copytree(Path(package["extracted_package_dir"], "info/licenses"), folder / name)
        lines.append(f"{name} {package['version']} (conda-forge, build {package['build']}): {package['license']}")
    for name in (*DEBIAN_LIBRARIES, *FONTS):
        add_debian_licence(folder / name, name)
        lines.append(f"{name} {output_of('dpkg-query', '--show', '--showformat=${Version}', name)} (Debian 12)")
    lines += [
        "",
        "The recipes and sources are at https://conda-forge.org/packages and https://sources.debian.org.",
        "The libraries were stripped, and were given a search path and private names for the C++ runtime's versions.",
        "Debian's notices refer to the texts in the folder common-licenses.",
    ]
    shutil.copytree("/usr/share/common-licenses", folder / "common-licenses")
    (folder / "README.txt").write_text("\n".join(lines) + "\n")


def add_debian_licence(folder: Path, package: str) -> None:
    folder.mkdir(parents=True)
    shutil.copyfile(Path("/usr/share/doc", package, "copyright"), folder / "copyright")


def check(wheel: Path) -> None:
    report = " ".join(output_of("auditwheel", "show", wheel).split())
    found = re.search(r'consistent with the following platform tag: "(manylinux_2_(\d+)_x86_64)"', report)
    if not found or int(found[2]) > 28:
        sys.exit(f"{wheel.name} does not meet {PLATFORM}. auditwheel says: {report}")
    size = wheel.stat().st_size
    if size > LARGEST_WHEEL:
        sys.exit(f"{wheel.name} has {size:,} bytes, but the limit is {LARGEST_WHEEL:,}.")
    print(f"{wheel.name}: {size / 1e6:.1f} MB. auditwheel finds it consistent with {found[1]}.")


def main(plain: Path, conda: Path, output: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        output_of("wheel", "unpack", plain, "--dest", scratch)
        (tree,) = scratch.iterdir()
        (details,) = tree.glob("*.dist-info")
        program = tree / "shardscope/program"
        add_licences(details / "licenses/bundled", conda, add_libraries(program, conda))
        add_fonts(program)
        record = details / "WHEEL"
        record.write_text(re.sub(r"(?m)^Tag: .*", f"Tag: py3-none-{PLATFORM}", record.read_text()))
        output_of("wheel", "pack", tree, "--dest-dir", scratch)
        (wheel,) = scratch.glob("*.whl")
        check(wheel)
        shutil.move(wheel, output / wheel.name)


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
