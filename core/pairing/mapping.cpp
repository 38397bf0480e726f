#include "core/pairing/mapping.h"

#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope {
namespace {

bool liesWithin(const Region& region, const Shape& shape)
{
    return region.size() == shape.size() && intersect(region, wholeRegion(shape)) == region;
}

Shape squeezedShape(const Region& region)
{
    Shape shape = shapeOf(region);
    std::erase(shape, 1);
    return shape;
}

} // namespace

std::vector<MappedPart> byName(const std::string& target)
{
    return {{.source = target}};
}

bool isWholeTensor(const std::vector<MappedPart>& parts)
{
    return parts.size() == 1 && !parts.front().from && !parts.front().to && !parts.front().transposed;
}

void checkParts(const std::vector<MappedPart>& parts, const std::vector<Shape>& sourceShapes, const Shape& targetShape)
{
    const auto mismatch = [](std::string message) {
        return InputError("shape-differs", std::move(message), "Check that both sides are the same model.");
    };
    std::vector<Region> filled;
    Index elements = 0;
    for (const MappedPart& part : parts) {
        const Shape& sourceShape = sourceShapes[filled.size()];
        const Region from = part.from.value_or(wholeRegion(sourceShape));
        const Region to = part.to.value_or(wholeRegion(targetShape));
        if (!liesWithin(from, sourceShape) || !liesWithin(to, targetShape)
            || squeezedShape(part.transposed ? Region(from.rbegin(), from.rend()) : from) != squeezedShape(to))
            throw mismatch(fmt::format("{} of {}, which has shape {}, does not fit {} of a target of shape {}",
                                       regionText(from), part.source, listText(sourceShape), regionText(to),
                                       listText(targetShape)));
        if (std::ranges::any_of(filled, [&](const Region& other) { return overlaps(other, to); }))
            throw mismatch(fmt::format("two source tensors go to {} of the target", regionText(to)));
        filled.push_back(to);
        elements += elementsIn(to);
    }
    if (elements != checkedProduct(targetShape))
        throw mismatch(fmt::format("the source tensors give {}, but the target has shape {}",
                                   countText(elements, "element"), listText(targetShape)));
}

} // namespace shardscope
