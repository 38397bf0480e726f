#include "core/layout/explain.h"

#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <fmt/ranges.h>

namespace shardscope {
namespace {

std::string fractionsText(const Ranges& ranges, Index length)
{
    if (ranges.size() != 1)
        return fmt::format("{} in {}", fractionText(lengthOf(ranges), length), countText(std::ssize(ranges), "band"));
    const Range range = ranges.front();
    if (range.length() == length)
        return "whole";
    if (length % range.length() == 0 && range.begin % range.length() == 0)
        return fmt::format("block {} of {}", range.begin / range.length(), length / range.length());
    return fmt::format("{} to {}", fractionText(range.begin, length), fractionText(range.end, length));
}

std::string whereOnTheMesh(const Mesh& mesh, Position position)
{
    const Rank rank = mesh.rankAt(position);
    if (mesh.size() == 1)
        return fmt::format("Rank {} is the only device.", rank);
    std::string place;
    if (!mesh.inRankOrder())
        place = fmt::format("The mesh lists rank {} at place {}. ", rank, position);
    else if (mesh.firstRank() != 0)
        place = fmt::format("The stage begins at rank {}, so this is its device {}. ", mesh.firstRank(), position);
    std::vector<Index> coordinates;
    for (std::size_t axis = 0; axis < mesh.axes().size(); ++axis) {
        if (mesh.axes()[axis].size > 1)
            coordinates.push_back(mesh.subAxis(axis).coordinateAt(position));
    }
    if (coordinates.size() == 2)
        return fmt::format("{}Rank {} is in row {}, column {} of the mesh ({}).", place, rank, coordinates[0],
                           coordinates[1], coordinatesText(mesh, position));
    return fmt::format("{}Rank {} is at {} on the mesh.", place, rank, coordinatesText(mesh, position));
}

std::string howItCuts(const Cut& cut)
{
    if (cut.rule == Cut::Rule::Listed)
        return fmt::format("into {}", listText(cut.sizes));
    if (cut.rule == Cut::Rule::Banded)
        return fmt::format("{} ways within each of the bands {}", cut.axis.size, listText(cut.sizes));
    return fmt::format("{} ways{}", cut.axis.size,
                       cut.bands == 1 ? "" : fmt::format(" within each of {} bands", cut.bands));
}

void explainDimension(const Sharding& sharding, bool shapeKnown, std::size_t dim, Position position,
                      const DimNames& names, std::vector<std::string>& paragraphs)
{
    const Cuts& cuts = sharding.layout().dims()[dim];
    const Index length = sharding.shape()[dim];
    const std::string_view unit = dimensionNoun(dim, sharding.layout().tensorRank());
    const std::string name = ownNameOf(names, dim).empty() ? fmt::format("Dim {}", dim) : "The dimension " + names[dim];
    if (cuts.empty())
        paragraphs.push_back(name + " is not cut.");
    Ranges held{{0, length}};
    for (const Cut& cut : cuts) {
        const Index before = lengthOf(held);
        const Index coordinate = cut.axis.coordinateAt(position);
        held = cut.keep(held, coordinate);
        const std::string what = &cut == &cuts.front() ? name : "That piece";
        const std::string axis = sharding.mesh().nameOf(cut.axis);
        const std::string cutting =
            cut.byOptimizer ? fmt::format("{} is cut {} by the optimizer, over {}", what, howItCuts(cut), axis)
                            : fmt::format("{} is cut {} by {}", what, howItCuts(cut), axis);
        const bool ragged = cut.rule == Cut::Rule::Ceiling && cut.bands == 1 && before % cut.axis.size != 0;
        const std::string rounding =
            ragged ? fmt::format(", into pieces of at most {}", ceilDiv(before, cut.axis.size)) : "";
        std::string result = "nothing";
        if (!held.empty())
            result = shapeKnown ? fmt::format("{} {}", unit, rangesText(held)) : fractionsText(held, length);
        paragraphs.push_back(
            fmt::format("{}{}. This rank has {}{}.", cutting, rounding,
                        !shapeKnown && &cut == &cuts.front() ? "" : fmt::format("piece {}: ", coordinate), result));
    }
}

std::string namesOf(const Mesh& mesh, const std::vector<SubAxis>& axes)
{
    std::vector<std::string> names;
    names.reserve(axes.size());
    for (const SubAxis& axis : axes)
        names.push_back(mesh.nameOf(axis));
    return fmt::format("{}", fmt::join(names, " and "));
}

} // namespace

std::string roundedText(double number)
{
    if (number < 1000)
        return fmt::format("{:.3g}", std::min(number, 999.0));
    if (number < 1e5)
        return numberText(std::llround(number));
    constexpr std::string_view prefixes = "kMGTPE";
    std::size_t prefix = 0;
    for (number /= 1000; number >= 999.5 && prefix + 1 < prefixes.size(); ++prefix)
        number /= 1000;
    return fmt::format("{:.3g} {}", number, prefixes[prefix]);
}

std::string Amounts::text(Total elements) const
{
    if (!shapeKnown && elements == 0)
        return "nothing";
    if (!shapeKnown)
        return elements == tensorElements
                   ? "the whole tensor"
                   : brief(elements) + (elements < tensorElements ? " of the tensor" : " tensors");
    return dtype ? brief(elements) : countText(elements, "element");
}

std::string Amounts::brief(Total elements) const
{
    if (!shapeKnown)
        return fractionText(elements, tensorElements);
    return dtype ? bytesText(elements * dtype->bytes) : roundedText(static_cast<double>(elements));
}

double Amounts::amount(Total elements) const
{
    if (!shapeKnown)
        return static_cast<double>(elements) / static_cast<double>(tensorElements);
    return static_cast<double>(elements) * (dtype ? dtype->bytes : 1);
}

std::string edgeText(Index edge, Index length, bool shapeKnown)
{
    return shapeKnown ? std::to_string(edge) : fractionText(edge, length);
}

std::string sliceText(const Region& region, const Shape& shape, bool shapeKnown)
{
    if (shapeKnown)
        return regionText(region);
    std::vector<std::string> dims;
    dims.reserve(region.size());
    for (std::size_t dim = 0; dim < region.size(); ++dim)
        dims.push_back(fractionsText(region[dim], shape[dim]));
    return fmt::format("[{}]", fmt::join(dims, ", "));
}

std::string coordinatesText(const Mesh& mesh, Position position)
{
    const std::vector<Index> coordinates = mesh.coordinatesAt(position);
    std::vector<std::string> parts;
    for (std::size_t axis = 0; axis < coordinates.size(); ++axis) {
        if (mesh.axes()[axis].size > 1)
            parts.push_back(fmt::format("{}={}", mesh.axes()[axis].name, coordinates[axis]));
    }
    return fmt::format("{}", fmt::join(parts, ", "));
}

std::string slicesText(const Layout& layout, Index stages)
{
    const Index holders = layout.replicas() * stages;
    const Index terms = groupSize(layout.partialAxes());
    const std::string replicas = numberText(holders);
    const std::string slices = countText(layout.sliceCount(), "slice");
    if (terms > 1) {
        const std::string text =
            layout.sliceCount() == 1
                ? fmt::format("Each of {} ranks holds one term of the {}", numberText(terms), layout.reduction())
                : fmt::format("{}, each the {} of {} terms", slices, layout.reduction(), numberText(terms));
        return holders == 1 ? text : fmt::format("{}; {} replicas of each term", text, replicas);
    }
    if (layout.sliceCount() == 1)
        return holders == 1 ? "Whole on one rank" : fmt::format("Whole on each of {} ranks", replicas);
    return holders == 1 ? slices + ", no replicas" : fmt::format("{}, each on {} ranks", slices, replicas);
}

Index alikeStages(std::span<const Layout> layouts)
{
    const auto differs = [](const Layout& left, const Layout& right) {
        return left.startingAt(0) != right.startingAt(0);
    };
    return std::ranges::adjacent_find(layouts, differs) == layouts.end() ? std::max<Index>(1, std::ssize(layouts)) : 1;
}

std::string splitText(const Layout& layout)
{
    if (layout.sliceCount() == 1)
        return layout.mesh().size() == 1 ? "whole"
                                         : fmt::format("whole on {} devices", numberText(layout.mesh().size()));
    std::string manner;
    for (const Cut& cut : layout.dims()[0]) {

        if (cut.rule == Cut::Rule::Listed)
            manner = " of " + listText(cut.sizes) + " rows";
        else if (cut.bands > 1)
            manner = fmt::format(" in {} bands", cut.bands);
    }
    if (layout.optimizerShards() > 1)
        manner += fmt::format(" (optimizer ÷{})", layout.optimizerShards());
    return fmt::format("{} slices{}{}", fmt::join(layout.sliceGrid(), "×"), manner,
                       layout.replicas() > 1 ? ", " + countText(layout.replicas(), "replica") : "");
}

std::string_view dimensionNoun(std::size_t dim, Index tensorRank)
{
    if (tensorRank != 2)
        return "elements";
    if (dim == 0)
        return "rows";
    return "columns";
}

std::string cutsText(const Layout& layout)
{
    std::vector<std::string> parts;
    std::vector<SubAxis> optimizerAxes;
    for (std::size_t dim = 0; dim < layout.dims().size(); ++dim) {
        std::vector<SubAxis> axes;
        for (const Cut& cut : layout.dims()[dim])
            (cut.byOptimizer ? optimizerAxes : axes).push_back(cut.axis);
        if (!axes.empty())
            parts.push_back(
                fmt::format("{} ÷{} by {}",
                            layout.tensorRank() == 2 ? std::string(dimensionNoun(dim, 2)) : fmt::format("dim {}", dim),
                            groupSize(axes), namesOf(layout.mesh(), axes)));
    }
    // Which factor of an axis the optimizer takes is a detail, so whole axes are named.
    std::vector<SubAxis> touched;
    for (std::size_t axis = 0; axis < layout.mesh().axes().size(); ++axis) {
        const SubAxis whole = layout.mesh().subAxis(axis);
        if (whole.size > 1 && std::ranges::any_of(optimizerAxes, [&](SubAxis part) { return part.overlaps(whole); }))
            touched.push_back(whole);
    }
    if (!optimizerAxes.empty())
        parts.push_back(fmt::format("optimizer ÷{} by {}", groupSize(optimizerAxes), namesOf(layout.mesh(), touched)));
    return parts.empty() ? "whole" : fmt::format("{}", fmt::join(parts, ", "));
}

std::vector<std::string> explainSlice(const Sharding& sharding, bool shapeKnown, Position position,
                                      const DimNames& names)
{
    const Layout& layout = sharding.layout();
    std::vector paragraphs{whereOnTheMesh(layout.mesh(), position)};
    for (std::size_t dim = 0; dim < layout.dims().size(); ++dim)
        explainDimension(sharding, shapeKnown, dim, position, names, paragraphs);
    if (!layout.partialAxes().empty())
        paragraphs.push_back(fmt::format(
            "The values here are partial. The real values are the {} over the {} ranks along {}.", layout.reduction(),
            numberText(groupSize(layout.partialAxes())), namesOf(layout.mesh(), layout.partialAxes())));
    if (layout.replicas() > 1)
        paragraphs.push_back(fmt::format("No dimension is split by {}, so {} ranks hold the same data.",
                                         namesOf(layout.mesh(), layout.replicaAxes()), numberText(layout.replicas())));
    return paragraphs;
}

std::vector<Rank> optimizerGroup(const Layout& layout, Position position)
{
    std::vector<SubAxis> axes;
    for (const Cuts& cuts : layout.dims()) {
        for (const Cut& cut : cuts) {
            if (cut.byOptimizer)
                axes.push_back(cut.axis);
        }
    }
    return axes.empty() ? std::vector<Rank>() : layout.mesh().ranksAt(groupAlong(position, axes));
}

} // namespace shardscope
