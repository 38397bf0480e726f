#include "core/frameworks/block_checkpoint.h"

#include "core/base/text.h"
#include "core/checkpoint/chunks.h"
#include "core/checkpoint/reading.h"
#include "core/formats/file_kind.h"
#include "core/formats/strategy_file.h"
#include "core/formats/torch_archive.h"
#include "core/model/names.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <set>

namespace shardscope {
namespace {

/// The inner zip says where the values lie, and must agree with the metadata.
void findValues(const StoredTensor& tensor, const SavedSlice& saved, const InputFile& file, StoredSlice& slice)
{
    const bool packed = saved.packing == SavedSlice::Packing::ZstdArchive;
    TorchArchive archive(file, saved.bytes, packed);
    const Pickle pickle(archive.pickled());
    const std::optional<ArchivedTensor> inner = archive.tensorOf(pickle.root());
    if (!inner || inner->shape != saved.sizes || inner->dtype != tensor.dtype)
        throw InputError(
            "slice-shape-wrong",
            fmt::format("holds {} at byte {}, where the metadata has a slice {}{} at {}",
                        inner ? fmt::format("{}{}", inner->dtype.name, listText(inner->shape)) : "no plain tensor",
                        numberText(saved.bytes.begin), tensor.dtype.name, listText(saved.sizes),
                        listText(saved.offsets)),
            "The file may be from another save. PyTorch can also write wrong sizes if FSDP2 and tensor "
            "parallelism cut a dimension unevenly. Save the checkpoint again.");
    slice.extents = {inner->bytes};
    slice.strides = inner->strides;
    slice.packed = packed ? std::optional(saved.bytes) : std::nullopt;
}

/// Cuts a run of row-major elements into blocks, in order. `box` is the part that the dimensions before `dim` leave.
void forEachBlock(SavedSlice box, std::size_t dim, Range run, const std::function<void(const SavedSlice&)>& visit)
{
    if (run.length() <= 0)
        return;
    if (dim == box.sizes.size())
        return visit(box);
    const Index inner = checkedProduct(std::span(box.sizes).subspan(dim + 1));
    const Index origin = box.offsets[dim];
    const auto rows = [&](Index first, Index count) {
        box.offsets[dim] = origin + first;
        box.sizes[dim] = count;
        return box;
    };
    const Index first = ceilDiv(run.begin, inner);
    const Index last = run.end / inner;
    if (const Index start = (first - 1) * inner; run.begin % inner != 0)
        forEachBlock(rows(first - 1, 1), dim + 1, {run.begin - start, std::min(inner, run.end - start)}, visit);
    if (first < last)
        visit(rows(first, last - first));
    if (first <= last)
        forEachBlock(rows(last, 1), dim + 1, {0, run.end % inner}, visit);
}

/// From the first element of a block to its last.
Index spannedElements(const SavedSlice& saved)
{
    Index span = saved.strides.empty() ? checkedProduct(saved.sizes) : 1;
    for (std::size_t dim = 0; dim < saved.strides.size(); ++dim)
        span += (saved.sizes[dim] - 1) * saved.strides[dim];
    return span;
}

} // namespace

bool SavedSlice::isEmpty() const
{
    return std::ranges::count(sizes, 0) > 0;
}

Region SavedSlice::region() const
{
    Region box(sizes.size());
    for (std::size_t dim = 0; dim < sizes.size(); ++dim)
        append(box[dim], {offsets[dim], offsets[dim] + sizes[dim]});
    return box;
}

std::int32_t BlockCheckpoint::addFile(const Path& file)
{
    stamps[file] = stampOf(file);
    files.push_back(file);
    archives.emplace_back();
    return static_cast<std::int32_t>(files.size() - 1);
}

SavedTensor& BlockCheckpoint::addTensor(std::string_view name, DType dtype, const Shape& shape)
{
    torchElements(shape);
    checkEntryCount(tensors.size() + otherEntries.size());
    if (std::ssize(name) > limits::nameBytes)
        throw InputError("limit-exceeded",
                         fmt::format("has a name of {}; the limit is {}", countText(std::ssize(name), "byte"),
                                     numberText(limits::nameBytes)));
    SavedTensor& tensor = tensors.try_emplace(std::string(name), SavedTensor{dtype, shape}).first->second;
    if (tensor.dtype != dtype || tensor.shape != shape)
        tensor.error = tensorError(name, tensor.dtype != dtype ? "type-differs" : "slice-shape-wrong",
                                   fmt::format("one rank has the tensor as {}{}, and another as {}{}",
                                               tensor.dtype.name, listText(tensor.shape), dtype.name, listText(shape)),
                                   "Check that all files are from one save.")
                           .finding;
    return tensor;
}

void BlockCheckpoint::addSlice(SavedTensor& tensor, SavedSlice slice)
{
    if (++m_slices > limits::savedSlices)
        throw InputError("limit-exceeded", fmt::format("has more than {} slices", numberText(limits::savedSlices)));
    bool fits = slice.offsets.size() == tensor.shape.size() && slice.sizes.size() == tensor.shape.size();
    for (std::size_t dim = 0; fits && dim < tensor.shape.size(); ++dim)
        fits = slice.offsets[dim] >= 0 && slice.sizes[dim] >= 0 && slice.sizes[dim] <= tensor.shape[dim]
               && slice.offsets[dim] <= (slice.isEmpty() ? Index{1} << 60 : tensor.shape[dim] - slice.sizes[dim]);
    if (fits)
        tensor.slices.push_back(std::move(slice));
    else if (!tensor.error)
        tensor.error = fileError(path, "slice-shape-wrong",
                                 fmt::format("a slice of shape {} at {} does not lie within its tensor of shape {}",
                                             listText(slice.sizes), listText(slice.offsets), listText(tensor.shape)),
                                 "Save the checkpoint again.")
                           .finding;
}

void BlockCheckpoint::addFlatRun(SavedTensor& tensor, const SavedSlice& tile, Range elements)
{
    hasFlatRuns = true;
    const Index width = (tile.narrowType ? *tile.narrowType : tensor.dtype).bytes;
    Index next = tile.bytes.begin;
    forEachBlock(tile, 0, elements, [&](SavedSlice block) {
        block.bytes = {next, next + checkedProduct(block.sizes) * width};
        next = block.bytes.end;
        addSlice(tensor, std::move(block));
    });
}

bool BlockCheckpoint::tryReading(const Path& file, const std::function<void()>& read)
{
    try {
        if (stampOf(file) == FileStamp())
            throw fileError(file, "rank-file-missing", "is missing",
                            "Restore the file, or go back to an earlier checkpoint.");
        namingFile(file, read);
        return true;
    } catch (const InputError& error) {
        if (error.finding.code == "format-unsupported" || error.finding.code == "limit-exceeded")
            throw;
        addUnreadable(error.finding);
        return false;
    }
}

void BlockCheckpoint::stripPrefix(std::string_view prefix)
{
    // Moving the nodes keeps the addresses of the names, which the archives point to.
    for (auto old = std::exchange(tensors, {}); !old.empty();) {
        auto node = old.extract(old.begin());
        node.key() = strippedName(node.key(), prefix);
        if (const auto result = tensors.insert(std::move(node)); !result.inserted)
            throw sameNameError(result.node.key());
    }
}

void BlockCheckpoint::addUnreadable(const Finding& finding)
{
    unreadable.emplace_back(finding.file);
    Finding remedied = finding;
    if (remedied.remedy.empty())
        remedied.remedy = "Copy the file again, or go back to an earlier checkpoint.";
    findings.add(remedied);
}

StoredSlice BlockCheckpoint::listed(const SavedSlice& saved) const
{
    return {.region = saved.region(),
            .file = saved.file < 0 ? nullptr : &files[saved.file],
            .rank = saved.rank < 0 ? std::nullopt : std::optional<Rank>(saved.rank),
            .extents = {saved.bytes},
            .strides = saved.strides,
            .inlined = saved.inlined,
            .narrowType = saved.narrowType};
}

std::vector<StoredSlice> BlockCheckpoint::listedSlices(std::string_view name) const
{
    std::vector<StoredSlice> slices;
    for (const SavedSlice& saved : tensors.find(name)->second.slices) {
        if (!saved.isEmpty())
            slices.push_back(listed(saved));
    }
    return slices;
}

Survey BlockCheckpoint::survey(std::string_view name) const
{
    const SavedTensor& saved = tensors.find(name)->second;
    return {{this, std::string(name), saved.dtype, saved.shape, listedSlices(name)}};
}

StoredSlice BlockCheckpoint::firstSlice(std::string_view name) const
{
    const SavedTensor& tensor = tensors.find(name)->second;
    const auto first = std::ranges::find_if_not(tensor.slices, &SavedSlice::isEmpty);
    if (first != tensor.slices.end())
        return listed(*first);
    return listed({.offsets = Shape(tensor.shape.size()), .sizes = tensor.shape, .file = files.empty() ? -1 : 0});
}

/// The slices' edges cut the tensor into a grid. Each cell must lie in exactly one slice.
void BlockCheckpoint::requireCovered(const StoredTensor& tensor) const
{
    std::vector<Shape> edges(tensor.shape.size());
    Shape grid;
    for (std::size_t dim = 0; dim < edges.size(); ++dim) {
        std::set<Index> distinct{0, tensor.shape[dim]};
        for (const StoredSlice& slice : tensor.slices)
            distinct.insert({slice.region[dim][0].begin, slice.region[dim][0].end});
        edges[dim].assign(distinct.begin(), distinct.end());
        grid.push_back(std::ssize(distinct) - 1);
    }
    if (checkedProduct(grid) > 8 * limits::savedSlices)
        throw tensorError(tensor.name, "limit-exceeded", "the slices of the tensor are too irregular to be checked",
                          {});
    const auto regionOf = [&](Index cell) {
        Region region;
        for (const Index place : elementNumbered(cell, grid))
            region.push_back({{edges[region.size()][place], edges[region.size()][place + 1]}});
        return regionText(region);
    };
    std::vector<bool> covered(checkedProduct(grid));
    for (const StoredSlice& slice : tensor.slices) {
        Region cells = slice.region;
        for (std::size_t dim = 0; dim < edges.size(); ++dim) {
            for (Index* edge : {&cells[dim][0].begin, &cells[dim][0].end})
                *edge = std::ranges::lower_bound(edges[dim], *edge) - edges[dim].begin();
        }
        forEachRun(grid, cells, [&](Index first, Index length) {
            for (Index cell = first; cell < first + length; covered[cell++] = true) {
                if (covered[cell])
                    throw tensorError(tensor.name, "slices-overlap",
                                      fmt::format("two different slices both hold {} of the tensor", regionOf(cell)),
                                      "A loader would take either. Check that all files are from one save.");
            }
        });
    }
    if (const auto gap = std::find(covered.begin(), covered.end(), false); gap != covered.end())
        throw tensorError(tensor.name, "slice-missing",
                          fmt::format("no slice holds {} of a tensor of shape {}", regionOf(gap - covered.begin()),
                                      listText(tensor.shape)),
                          "A loader may leave those values as they were, with no error. Restore the missing files, or "
                          "go back to an earlier checkpoint.");
}

StoredTensor BlockCheckpoint::locate(std::string_view name) const
{
    if (const std::scoped_lock lock(m_mutex); m_unpacked.contains(name))
        return m_unpacked.find(name)->second;
    const SavedTensor& saved = tensors.find(name)->second;
    if (saved.error)
        throw tensorError(name, saved.error->code, saved.error->message, saved.error->remedy);
    StoredTensor tensor{this, std::string(name), saved.dtype, saved.shape};
    if (torchElements(saved.shape) == 0) {
        tensor.slices = {firstSlice(name)};
        return tensor;
    }
    OpenFiles open;
    std::map<Region, std::size_t> places;
    for (const SavedSlice& each : saved.slices) {
        StoredSlice slice = listed(each);
        try {
            if (each.packing == SavedSlice::Packing::ZstdValues) {
                slice.packed = each.bytes;
                slice.extents = {{0, spannedElements(each) * saved.dtype.bytes}};
            } else if (slice.file != nullptr && each.packing != SavedSlice::Packing::Values) {
                namingFile(*slice.file, [&] { findValues(tensor, each, open.open(*slice.file, *this), slice); });
            }
        } catch (InputError& failure) {
            failure.finding.parameters = {tensor.name};
            if (failure.finding.remedy.empty())
                failure.finding.remedy = "The file is damaged, or is from another save. Copy it again.";
            throw;
        }
        if (each.isEmpty())
            continue;
        const auto [place, isNew] = places.try_emplace(slice.region, tensor.slices.size());
        if (!isNew && tensor.slices[place->second].file == nullptr)
            std::swap(slice, tensor.slices[place->second]);
        (isNew ? tensor.slices : tensor.replicas).push_back(std::move(slice));
    }
    requireCovered(tensor);
    if (const std::scoped_lock lock(m_mutex); saved.slices.front().packing == SavedSlice::Packing::ZstdArchive)
        m_unpacked.emplace(name, tensor);
    return tensor;
}

std::optional<Checksum> BlockCheckpoint::checksumOf(std::size_t file, const std::function<void(double)>& report) const
{
    const InputFile input(files[file]);
    std::optional<Checksum> result;
    for (const Archive& each : archives[file]) {
        const auto visit = [&](std::uint32_t recorded, std::uint32_t computed) {
            if (!result || result->recorded == result->computed)
                result = {recorded, computed};
            if (recorded != computed && each.tensor
                && (result->tensors.empty() || result->tensors.back() != *each.tensor))
                result->tensors.push_back(*each.tensor);
        };
        try {
            TorchArchive(input, each.bytes, each.packed).forEachChecksum(visit, [&](Index offset) {
                report(static_cast<double>(each.packed ? each.bytes.begin : offset)
                       / static_cast<double>(input.size()));
            });
        } catch (InputError& failure) {
            // The check of the tensors reports their damaged zips.
            failure.finding.file = files[file].string();
            if (!each.tensor)
                throw;
        }
    }
    return result;
}

} // namespace shardscope
