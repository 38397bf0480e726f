#include "core/layout/shape_gap.h"
#include "core/base/text.h"
#include <algorithm>
#include <fmt/format.h>

namespace shardscope {
namespace {

/// The number of equal slices of `whole` that have the shape `part`, or 0.
Total sliceCountOf(const Shape& part, const Shape& whole)
{
    const auto divides = [](Index piece, Index length) { return piece > 0 && length % piece == 0; };
    return std::ranges::equal(part, whole, divides) ? checkedProduct(whole) / checkedProduct(part) : 0;
}

std::string causeOfGap(Index shorter, Index longer)
{
    const Index gap = longer - shorter;
    // Vocabularies are padded to a multiple of 64 or 128, and shards to a multiple of the devices.
    if (longer % 64 == 0 && shorter >= 1000 && gap < shorter / 8)
        return "That usually comes from a padded vocabulary, or from shards that were padded to equal lengths";
    for (Index shards = gap + 1; shards <= std::min<Index>(shorter, 4096); ++shards) {
        if (longer % shards == 0)
            return fmt::format(
                "That usually comes from padded shards: {} shards of {} make {}. A padded vocabulary does the same",
                numberText(shards), numberText(longer / shards), numberText(longer));
    }
    for (const Index shards : {longer / shorter, ceilDiv(longer, shorter)}) {
        if (shards > 1 && shorter > 1 && (ceilDiv(longer, shards) == shorter || longer / shards == shorter))
            return fmt::format("The smaller may be one of {} uneven slices of the larger", numberText(shards));
    }
    return "That usually comes from a padded vocabulary, or from another model configuration";
}

} // namespace

std::string shapeGapText(const Shape& left, const Shape& right)
{
    const Index ours = checkedProduct(left);
    const Index theirs = checkedProduct(right);
    if (left.size() != right.size() || ours == 0 || theirs == 0)
        return ours == theirs ? "Both have the same number of elements, so one was probably reshaped"
                              : fmt::format("They differ by {}", countText(std::abs(ours - theirs), "element"));
    if (ours == theirs)
        return std::ranges::is_permutation(left, right)
                   ? "One is probably the other transposed"
                   : "Both have the same number of elements, so one was probably reshaped";
    const Shape& smaller = ours < theirs ? left : right;
    const Shape& larger = ours < theirs ? right : left;
    const auto [own, other] = std::ranges::mismatch(smaller, larger);
    const std::string gap =
        fmt::format("Dimension {} differs by {}", own - smaller.begin(), numberText(std::abs(*other - *own)));
    if (const Total slices = sliceCountOf(smaller, larger); slices > 1)
        return fmt::format("{}. {} is probably one of {} slices of {}", gap, listText(smaller), numberText(slices),
                           listText(larger));
    const bool onlyOne = std::equal(own + 1, smaller.end(), other + 1);
    return fmt::format("{}{}", gap,
                       onlyOne ? ". " + causeOfGap(*own, *other)
                               : ", and others differ too. The two are probably from different models");
}

std::vector<std::string> paddingNotes(const Layout& layout, const Shape& shape)
{
    std::vector<std::string> notes;
    for (std::size_t dim = 0; dim < shape.size(); ++dim) {
        const Index grain = layout.grain(dim);
        if (layout.listedLength(dim) || shape[dim] % grain == 0)
            continue;
        const Total padded = Total{ceilDiv(shape[dim], grain)} * grain;
        notes.push_back(
            fmt::format("Dimension {} does not divide evenly, so its pieces differ in length. Padded to {} equal "
                        "pieces, its length would be {} instead of {}.",
                        dim, numberText(layout.parts(dim)), numberText(padded), numberText(shape[dim])));
    }
    return notes;
}

} // namespace shardscope
