#include "core/graph/xla/program_files.h"

#include "core/base/folders.h"
#include "core/base/text.h"
#include "core/formats/file_kind.h"
#include "core/graph/xla/program_reader.h"
#include "core/notation/notation.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace shardscope::xla {
namespace {

constexpr Index largestProgram = Index{2} << 30;
/// Lowered text can begin with the source location of every argument.
constexpr Index longestHead = Index{4} << 20;
constexpr std::string_view compiledEnding = "after_optimizations.txt";
constexpr std::string_view propagatedEnding = "before_spmd-partitioning.txt";
constexpr std::string_view unoptimisedEnding = "before_optimizations.txt";

/// Empty if the file cannot be read. The files beside a program only add to it.
std::string startOf(const Path& path, Index length)
{
    try {
        return InputFile(path).read(0, length);
    } catch (const InputError&) {
        return {};
    }
}

std::vector<Path> filesIn(const Path& folder)
{
    try {
        return listFolder(folder.empty() ? "." : folder).files;
    } catch (const InputError&) {
        return {};
    }
}

bool isLowered(std::string_view head)
{
    head.remove_prefix(std::min(head.find_first_not_of("\xef\xbb\xbf \t\r\n"), head.size()));
    return head.starts_with("module @") || head.starts_with("#loc");
}

/// "module_0003.jit_step." for a file of a dump, and nothing for any other.
std::string dumpPrefixOf(const Path& file)
{
    const std::string name = file.filename().string();
    const std::size_t second = name.find('.', name.find('.') + 1);
    return name.starts_with("module_") && second != std::string::npos ? name.substr(0, second + 1) : "";
}

std::vector<Path> dumpFiles(const Path& folder, std::string_view prefix, std::string_view ending)
{
    std::vector<Path> files = filesIn(folder);
    std::erase_if(files, [&](const Path& file) {
        const std::string name = file.filename().string();
        return !name.starts_with(prefix) || !name.ends_with(ending);
    });
    return files;
}

/// "step" for step.hlo.txt and step.mlir.
std::string bareName(Path file)
{
    const std::set<std::string> endings{".txt", ".hlo", ".mlir", ".stablehlo", ".compiled", ".lowered"};
    while (endings.contains(lowerCase(file.extension().string())))
        file.replace_extension();
    return file.filename().string();
}

InputError notCompiled(const Path& path)
{
    return fileError(path, "program-not-compiled", "is from before the compiler, so it does not have the collectives",
                     "Save the text of jax.jit(f).lower(*arguments).compile().as_text(), and open that file.");
}

/// A process also compiles small functions, such as initialisers. The model is the largest on the most devices.
Path largestModuleIn(const Path& folder, std::vector<Finding>& findings)
{
    const std::vector<Path> files = dumpFiles(folder, "module_", compiledEnding);
    if (files.empty())
        throw fileError(folder, "dump-missing", fmt::format("has no file whose name ends in {}", compiledEnding),
                        "Compile the function with XLA_FLAGS=--xla_dump_to=FOLDER. A program that comes from the "
                        "compilation cache is not dumped.");
    const Path largest = std::ranges::max(files, {}, [](const Path& file) {
        const std::string head = startOf(file, longestHead);
        const Instruction header{.attributes = std::string_view(head).substr(0, head.find_first_of("\r\n"))};
        return std::pair(integerOf(header.attribute("num_partitions")), stampOf(file).size);
    });
    if (files.size() > 1)
        findings.push_back({.code = "several-compiles",
                            .severity = Severity::Note,
                            .file = folder.string(),
                            .message = fmt::format("holds {} programs. Shardscope shows the largest, from {}",
                                                   files.size(), largest.filename().string()),
                            .remedy = fmt::format("To see another one, open its {}.", compiledEnding)});
    return largest;
}

/// The file itself, unless the user opened another text of the same program.
Path compiledFileFor(const Path& file)
{
    if (const std::string prefix = dumpPrefixOf(file); !prefix.empty() && !file.string().ends_with(compiledEnding)) {
        if (const std::vector<Path> own = dumpFiles(file.parent_path(), prefix, compiledEnding); own.size() == 1)
            return own[0];
    }
    if (!isLowered(startOf(file, kindBytes)))
        return file;
    for (const Path& other : filesIn(file.parent_path())) {
        if (bareName(other) == bareName(file) && !moduleNameIn(startOf(other, kindBytes)).empty())
            return other;
    }
    throw notCompiled(file);
}

/// The files that belong to the same compile.
struct Companions {
    std::vector<Path> withMesh;
    std::optional<Path> propagated;
    std::optional<Path> options;
};

/// The compiled text in the dump NAME.dump, if that has exactly one program of this name.
std::optional<Path> dumpBeside(const Path& file, std::string_view name)
{
    std::vector<Path> files = dumpFiles(file.parent_path() / (bareName(file) + ".dump"), "module_", compiledEnding);
    std::erase_if(files, [&](const Path& each) { return moduleNameIn(startOf(each, kindBytes)) != name; });
    return files.size() == 1 ? std::optional(files[0]) : std::nullopt;
}

/// Another name is accepted only if the folder has one program, because two meshes of one size look alike.
std::optional<Path> loweredBeside(const Path& file, std::string_view name)
{
    std::vector<Path> others;
    Index programs = 0;
    for (const Path& other : filesIn(file.parent_path())) {
        const std::string head = bareName(other) == other.filename() ? "" : startOf(other, kindBytes);
        programs += moduleNameIn(head).empty() ? 0 : 1;
        if (!isLowered(head) || startOf(other, longestHead).find(fmt::format("module @{} ", name)) == std::string::npos)
            continue;
        if (bareName(other) == bareName(file))
            return other;
        others.push_back(other);
    }
    return others.size() == 1 && programs <= 1 ? std::optional(others[0]) : std::nullopt;
}

Companions companionsOf(const Path& file, std::string_view name)
{
    Companions found{.withMesh = {file}};
    const bool isDumped = !dumpPrefixOf(file).empty();
    if (const std::optional<Path> lowered = isDumped ? std::nullopt : loweredBeside(file, name))
        found.withMesh.push_back(*lowered);
    const std::optional<Path> dumped = isDumped ? file : dumpBeside(file, name);
    if (!dumped)
        return found;
    const std::string prefix = dumpPrefixOf(*dumped);
    const Path folder = dumped->parent_path();
    const Path own = folder / prefix.substr(0, prefix.size() - 1);
    std::ranges::copy(dumpFiles(folder, prefix, unoptimisedEnding), std::back_inserter(found.withMesh));
    found.withMesh.push_back(own / "module.mlir");
    found.options = own / "compile_options.textproto";
    if (const std::vector<Path> files = dumpFiles(folder, prefix, propagatedEnding); !files.empty())
        found.propagated = files.back();
    return found;
}

/// The one mesh of this size that the text declares, as in sdy.mesh @mesh = <["dp"=2, "tp"=4]>.
std::optional<Mesh> meshIn(const std::string& head, Index devices)
{
    std::optional<Mesh> only;
    for (std::size_t at = head.find("sdy.mesh"); at != std::string::npos; at = head.find("sdy.mesh", at + 1)) {
        const std::string_view line = std::string_view(head).substr(at, 2000);
        const std::size_t open = line.find("<[");
        const std::size_t close = line.find(']', open);
        if (close == std::string_view::npos || close == open + 2)
            continue;
        const Mesh mesh = parseMesh(replacedText(line.substr(open + 2, close - open - 2), "\\\"", "\""));
        // The compiler invents such names where the arguments have no mesh.
        if (mesh.size() != devices || mesh.axes()[0].name.starts_with("_axis_"))
            continue;
        if (only && *only != mesh)
            return std::nullopt;
        only = mesh;
    }
    return only;
}

std::vector<Index> deviceOrderIn(const std::string& options, Index devices)
{
    constexpr std::string_view key = "replica_device_ids: ";
    std::vector<Index> ids;
    for (std::size_t at = options.find(key); at != std::string::npos; at = options.find(key, at + 1)) {
        const std::string_view number = std::string_view(options).substr(at + key.size(), 18);
        ids.push_back(integerOf(number.substr(0, number.find_first_not_of("0123456789"))).value_or(0));
    }
    const bool inOrder = ids == groupAlong(0, std::array{SubAxis{1, devices}});
    return std::ssize(ids) == devices && !inOrder ? ids : std::vector<Index>();
}

} // namespace

bool isProgramPath(const Path& path)
{
    if (isFolder(path))
        return !dumpFiles(path, "module_", "_optimizations.txt").empty();
    const std::string head = startOf(path, kindBytes);
    return !moduleNameIn(head).empty() || isLowered(head);
}

OpenedProgram openProgram(const Path& path, const std::optional<Mesh>& mesh, const Progress& progress)
{
    OpenedProgram opened;
    const Path file = isFolder(path) ? largestModuleIn(path, opened.findings) : compiledFileFor(path);
    opened.files = {file};
    const Module module = namingFile(file, [&] { return Module(InputFile(file).readAll(largestProgram), progress); });
    if (!module.isCompiled())
        throw notCompiled(file);
    const Companions companions = companionsOf(file, module.header().name);
    std::optional<Propagated> propagated;
    if (const std::optional<Path>& other = companions.propagated) {
        namingFile(*other, [&] { propagated.emplace(InputFile(*other).readAll(largestProgram), progress); });
        opened.files.push_back(*other);
    }
    const bool fits = propagated && propagated->devices() == module.devices();
    Program& program = opened.program;
    program = namingFile(file, [&] { return readProgram(module, fits ? &*propagated : nullptr, progress); });
    if (companions.options)
        program.deviceOrder = deviceOrderIn(startOf(*companions.options, 16 * longestHead), program.devices);
    if (mesh)
        program.setMesh(*mesh, "the mesh that was given");
    for (const Path& other : companions.withMesh) {
        const auto read = [&] { return meshIn(startOf(other, longestHead), program.devices); };
        if (const std::optional<Mesh> named = program.mesh ? std::nullopt : namingFile(other, read)) {
            program.setMesh(*named, other.filename().string());
            opened.files.push_back(other);
        }
    }
    return opened;
}

} // namespace shardscope::xla
