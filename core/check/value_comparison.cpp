#include "core/check/value_comparison.h"

#include "core/base/text.h"
#include "core/checkpoint/chunks.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

namespace shardscope {
namespace {

std::uint64_t mixed(std::uint64_t bits)
{
    bits = (bits ^ bits >> 31) * 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 29) * 0xbf58476d1ce4e5b9;
    return bits ^ bits >> 32;
}

/// Sums of hashes, which do not depend on the order of the rows, or of the elements.
struct Fingerprint {
    std::uint64_t rows = 0;
    std::uint64_t elements = 0;
};

/// `read` gives the values of a chunk.
Fingerprint fingerprintOf(const StoredTensor& tensor, const std::function<std::span<const char>(const Chunk&)>& read)
{
    const Shape& shape = tensor.shape;
    const Index width = tensor.dtype.bytes;
    const Index rowLength = shape.empty() ? 1 : checkedProduct(shape) / shape[0];
    Fingerprint print;
    std::uint64_t row = 0;
    Index column = 0;
    forEachChunk(shape, chunkElements(tensor), [&](const Chunk& chunk) {
        const std::span<const char> values = read(chunk);
        for (const char* at = values.data(); at != values.data() + values.size(); at += width) {
            std::uint64_t bits = 0;
            for (Index byte = 0; byte < width; ++byte)
                bits = std::rotl(bits, 8) ^ static_cast<unsigned char>(at[byte]);
            const std::uint64_t hash = mixed(bits + 1);
            print.elements += hash;
            row = row * 0x100000001b3 + hash;
            if (++column == rowLength) {
                print.rows += mixed(std::exchange(row, 0));
                column = 0;
            }
        }
    });
    return print;
}

/// The index in the whole tensor of the region's element with this row-major number.
Shape elementAt(const Region& region, Index number)
{
    Shape index(region.size());
    for (std::size_t dim = region.size(); dim-- > 0; number /= lengthOf(region[dim])) {
        const Index place = number % lengthOf(region[dim]);
        index[dim] = partAt(region[dim], Ranges{{place, place + 1}}).front().begin;
    }
    return index;
}

std::string holderText(const StoredSlice& slice)
{
    return slice.rank ? fmt::format("rank {}", *slice.rank) : slice.file->filename().string();
}

} // namespace

ValueComparer::ValueComparer(ByteMeter& meter)
    : m_meter(meter)
{
}

bool ValueComparer::compareSlice(const StoredTensor& tensor, const StoredSlice& slice, const Region& region,
                                 std::span<const char> expected, Difference& difference)
{
    const Index width = tensor.dtype.bytes;
    const Region part = intersect(slice.region, region);
    const std::span<char> values = atLeast(m_found, elementsIn(part) * width);
    readSlice(tensor, slice, part, values, m_files);
    m_meter.add(std::ssize(values));
    const char* next = values.data();
    bool equal = true;
    forEachRun(shapeOf(region), placesIn(region, part), [&](Index first, Index length) {
        const char* truth = &expected[first * width];
        const char* own = std::exchange(next, next + length * width);
        if (!equal || std::memcmp(own, truth, length * width) == 0)
            return;
        equal = false;
        if (difference.slice == nullptr || slice.rank < difference.slice->rank) {
            const Index skipped = (std::mismatch(own, next, truth).first - own) / width;
            difference = {.ranks = std::move(difference.ranks),
                          .slice = &slice,
                          .element = elementAt(region, first + skipped),
                          .found = elementValue(tensor.dtype, own + skipped * width),
                          .expected = elementValue(tensor.dtype, truth + skipped * width)};
        }
        if (slice.rank)
            difference.ranks.insert(*slice.rank);
    });
    return equal;
}

void ValueComparer::compareSlices(const StoredTensor& tensor, const Region& region, std::span<const char> expected,
                                  bool isSource, Difference& difference)
{
    const StoredSlice* blamedBefore = difference.slice;
    std::vector<const StoredSlice*> sound;
    for (const StoredSlice& slice : tensor.slices) {
        if (overlaps(slice.region, region) && (isSource || compareSlice(tensor, slice, region, expected, difference)))
            sound.push_back(&slice);
    }
    for (const StoredSlice& replica : tensor.replicas) {
        if (replica.file != nullptr && overlaps(replica.region, region)
            && compareSlice(tensor, replica, region, expected, difference))
            sound.push_back(&replica);
    }
    if (difference.slice == blamedBefore)
        return;
    const auto twin = std::ranges::find(sound, difference.slice->region, &StoredSlice::region);
    difference.soundReplica = twin != sound.end() ? *twin : nullptr;
}

std::vector<Finding> ValueComparer::compare(const MappedTensor& source, const StoredTensor& target,
                                            std::span<const Region> cover)
{
    Difference inSource;
    Difference inTarget;
    const auto fetch = [&](const StoredTensor& tensor, const Region& region, std::span<char> values) {
        readRegion(tensor, region, values, m_files);
        m_meter.add(std::ssize(values));
        compareSlices(tensor, region, values, true, inSource);
    };
    for (const Region& whole : cover) {
        forEachChunk(shapeOf(whole), std::max(source.chunkElements(), chunkElements(target)), [&](const Chunk& chunk) {
            const Region region = partAt(whole, chunk.region);
            const std::span<char> expected = atLeast(m_expected, chunk.elements * target.dtype.bytes);
            source.assemble(region, expected, m_buffers, fetch);
            compareSlices(target, region, expected, false, inTarget);
        });
    }

    const std::string damaged = "One file is damaged, or is from another step. Replace it with the file of a replica.";
    std::vector<Finding> findings;
    if (inSource.slice != nullptr)
        findings.push_back(describe(inSource, "replicas-differ", "replicas of the source disagree", damaged));
    // Files that were just written have only replicas. Their values were not moved, but damaged.
    if (inTarget.slice != nullptr && target.slices.empty())
        findings.push_back(
            describe(inTarget, "values-differ", "the values that were read back differ from the source",
                     "The disk or the memory may be faulty. Convert again, to another disk if you can."));
    else if (inTarget.slice != nullptr)
        findings.push_back(inTarget.soundReplica != nullptr
                               ? describe(inTarget, "replicas-differ", "replicas of the target disagree", damaged)
                               : diagnose(inTarget, source, target));
    return findings;
}

Finding ValueComparer::describe(const Difference& difference, std::string code, std::string_view what,
                                std::string remedy)
{
    const std::vector<Rank> ranks(difference.ranks.begin(), difference.ranks.end());
    const std::string other = difference.soundReplica != nullptr
                                  ? fmt::format("its replica, {},", holderText(*difference.soundReplica))
                                  : "the source";
    return {.code = std::move(code),
            .file = difference.slice->file->string(),
            .message = fmt::format("{}: {} holds {} and has {:.9g} at {}, where {} has {:.9g}{}", what,
                                   holderText(*difference.slice), regionText(difference.slice->region),
                                   difference.found, listText(difference.element), other, difference.expected,
                                   ranks.size() > 1 ? fmt::format(". In all, ranks {} differ", ranksText(ranks)) : ""),
            .remedy = std::move(remedy)};
}

/// Reads both tensors a second time, to tell values that were moved from values that were changed.
Finding ValueComparer::diagnose(const Difference& difference, const MappedTensor& source, const StoredTensor& target)
{
    const auto fingerprint = [&](bool ofSource) {
        return fingerprintOf(target, [&](const Chunk& chunk) {
            m_meter.add(0);
            const std::span<char> values = atLeast(m_expected, chunk.elements * target.dtype.bytes);
            if (ofSource)
                source.read(chunk.region, values, m_files);
            else
                readRegion(target, chunk.region, values, m_files);
            return values;
        });
    };
    const Fingerprint ours = fingerprint(true);
    const Fingerprint theirs = fingerprint(false);
    if (ours.rows == theirs.rows)
        return describe(difference, "rows-reordered", "the rows are right, but in another order",
                        "The converter misread the layout, or a fused weight was reordered on purpose. \"shardscope "
                        "check --target\" lists the converter's known errors.");
    if (ours.elements == theirs.elements)
        return describe(
            difference, "values-misplaced", "the values are right, but in other places",
            "Slices went to the wrong ranks. \"shardscope check --target\" lists the converter's known errors.");
    return describe(difference, "values-differ", "the values differ from the source",
                    std::string("Check that the same step was converted.")
                        + (target.checkpoint->perRank ? " If MindSpore wrote a slice of columns to safetensors, "
                                                        "convert again with the safetensors package 0.7.0, or to .ckpt."
                                                      : ""));
}

} // namespace shardscope
