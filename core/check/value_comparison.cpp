#include "core/check/value_comparison.h"

#include "core/base/text.h"
#include "core/formats/elements.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

namespace shardscope {
namespace {

std::span<char> atLeast(std::vector<char>& buffer, Index bytes)
{
    buffer.resize(std::max<std::size_t>(buffer.size(), bytes));
    return std::span(buffer).first(bytes);
}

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

Fingerprint fingerprintOf(const SavedTensor& tensor, std::vector<char>& buffer, const std::function<void()>& keepAlive)
{
    const Shape& shape = tensor.shape();
    const Index width = tensor.dtype().bytes;
    const Index rowLength = shape.empty() ? 1 : checkedProduct(shape) / shape[0];
    Fingerprint print;
    std::uint64_t row = 0;
    Index column = 0;
    forEachChunk(shape, tensor.chunkElements(), [&](const Chunk& chunk) {
        keepAlive();
        const std::span<char> values = atLeast(buffer, chunk.elements * width);
        tensor.readChunk(chunk, chunk.region, values);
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

std::string elementText(const Shape& shape, Index number)
{
    Shape index(shape.size());
    for (std::size_t dim = shape.size(); dim-- > 0; number /= shape[dim])
        index[dim] = number % shape[dim];
    return listText(index);
}

} // namespace

ValueComparer::ValueComparer(const Progress& progress, Total expectedBytes)
    : m_progress(progress)
    , m_expectedBytes(expectedBytes)
{
}

void ValueComparer::count(Index bytes)
{
    m_bytesRead += bytes;
    m_progress.report("Comparing values", static_cast<double>(m_bytesRead), static_cast<double>(m_expectedBytes));
}

void ValueComparer::compareCopies(const SavedTensor& tensor, const Chunk& chunk, bool isSource, Difference& difference)
{
    const Index width = tensor.dtype().bytes;
    tensor.forEachPiece(chunk.region, true, [&](const SavedTensor::Piece& piece) {
        if (piece.leads)
            tensor.requireCopy(piece);
        const std::span<char> values = atLeast(m_piece, elementsIn(piece.overlap) * width);
        std::optional<Rank> sound;
        bool blamed = false;
        for (const Copy& copy : piece.copies) {
            const Rank rank = copy.file->rank;
            if (isSource && piece.leads && &copy == piece.copies.data()) {
                sound = rank;
                continue;
            }
            tensor.read(piece, copy, values);
            count(std::ssize(values));
            const char* at = values.data();
            bool equal = true;
            forEachRun(tensor.shape(), piece.overlap, [&](Index first, Index length) {
                const char* truth = &m_truth[(first - chunk.first) * width];
                const char* own = std::exchange(at, at + length * width);
                if (!equal)
                    return;
                equal = std::memcmp(own, truth, length * width) == 0;
                if (equal)
                    return;
                if (difference.ranks.empty() || rank < *difference.ranks.begin()) {
                    const Index skipped = (std::mismatch(own, at, truth).first - own) / width;
                    difference = {.ranks = std::move(difference.ranks),
                                  .file = copy.file->path,
                                  .held = piece.held,
                                  .element = first + skipped,
                                  .found = elementValue(tensor.dtype(), own + skipped * width),
                                  .expected = elementValue(tensor.dtype(), truth + skipped * width)};
                    blamed = true;
                }
                difference.ranks.insert(rank);
            });
            if (equal && !sound)
                sound = rank;
        }
        if (blamed)
            difference.soundReplica = sound;
    });
}

std::vector<Finding> ValueComparer::compare(const SavedTensor& source, const SavedTensor& target)
{
    Difference inSource;
    Difference inTarget;
    forEachChunk(source.shape(), std::max(source.chunkElements(), target.chunkElements()), [&](const Chunk& chunk) {
        const Index bytes = chunk.elements * source.dtype().bytes;
        source.readChunk(chunk, chunk.region, atLeast(m_truth, bytes));
        count(bytes);
        compareCopies(source, chunk, true, inSource);
        compareCopies(target, chunk, false, inTarget);
    });
    std::vector<Finding> findings;
    if (!inSource.ranks.empty())
        findings.push_back(describe(inSource, source, source));
    if (!inTarget.ranks.empty())
        findings.push_back(describe(inTarget, source, target));
    return findings;
}

Finding ValueComparer::describe(const Difference& difference, const SavedTensor& source, const SavedTensor& target)
{
    const std::vector<Rank> ranks(difference.ranks.begin(), difference.ranks.end());
    const bool inSource = &source == &target;
    const std::string where =
        fmt::format("rank {} holds {} and has {:.9g} at {}, where {} has {:.9g}{}", ranks[0],
                    regionText(difference.held), difference.found, elementText(source.shape(), difference.element),
                    difference.soundReplica ? fmt::format("its replica, rank {},", *difference.soundReplica)
                    : inSource              ? "an earlier stage"
                                            : "the source",
                    difference.expected, ranks.size() > 1 ? fmt::format("; ranks {} differ", ranksText(ranks)) : "");
    const auto finding = [&](std::string code, std::string_view what, std::string remedy) {
        return Finding{.code = std::move(code),
                       .file = difference.file.string(),
                       .message = fmt::format("{}: {}", what, where),
                       .remedy = std::move(remedy)};
    };
    if (inSource || difference.soundReplica)
        return finding("replicas-differ",
                       inSource ? "replicas of the source disagree" : "replicas of the target disagree",
                       "One file is damaged, or from another step. MindSpore never compares replicas.");
    // Only a tensor that differs is read a second time.
    const auto keepAlive = [&] { count(0); };
    const Fingerprint ours = fingerprintOf(source, m_truth, keepAlive);
    const Fingerprint theirs = fingerprintOf(target, m_truth, keepAlive);
    if (ours.rows == theirs.rows)
        return finding("rows-reordered", "same rows, other order",
                       "The converter misread the layout, as it does `field`, or a fused weight was reordered on "
                       "purpose. `shardscope check --target` names the converter's faults.");
    if (ours.elements == theirs.elements)
        return finding("values-misplaced", "same values, other places",
                       "Slices went to the wrong ranks. `shardscope check --target` names the converter's faults.");
    return finding("values-differ", "other values",
                   "Check that the same step was converted. If this is a column slice in safetensors, convert again "
                   "with the safetensors package 0.7.0, or to .ckpt.");
}

} // namespace shardscope
