#include "ui/pictures/held_colours.h"

#include <algorithm>
#include <array>

namespace shardscope {
namespace {

/// As many as there are hues.
constexpr Index samples = 8;
using Holders = std::array<Position, samples>;

/// Per piece of the dimension, what evenly spread places in it add to the position of their first owner. Of a piece in
/// several bands, the first stands for all.
std::vector<Holders> holdersAlong(const Sharding& held, const ColouredTensor& tensor, std::size_t dim)
{
    const Index length = held.shape()[dim];
    const Cuts& cuts = held.layout().dims()[dim];
    const Partition& partition = tensor.partition();
    std::vector<Holders> pieces(held.layout().parts(dim));
    for (Index piece = 0; piece < std::ssize(pieces); ++piece) {
        Index begin = 0;
        Index rest = length;
        Index run = length;
        Index below = std::ssize(pieces);
        for (const Cut& cut : cuts) {
            below /= cut.axis.size;
            rest /= cut.axis.size;
            run = rest / cut.bands;
            begin += piece / below % cut.axis.size * run;
        }
        Partition::Stretch owned;
        Position holder = 0;
        for (Index sample = 0; sample < samples; ++sample) {
            const Index at =
                std::min(length - 1, begin + static_cast<Index>(Total{run} * (2 * sample + 1) / samples / 2));
            if (at >= owned.range.end) {
                owned = partition.stretches(dim, {at, at + 1}).front();
                holder = tensor.owners().layout().firstHolder(owned.piece * partition.sliceStride(dim));
            }
            pieces[piece][sample] = holder;
        }
    }
    return pieces;
}

} // namespace

std::vector<QRgb> heldColours(const Sharding& held, const ColouredTensor& tensor, const Progress& progress)
{
    std::vector<std::vector<Holders>> dims(held.shape().size());
    for (std::size_t dim = 0; dim < dims.size(); ++dim)
        dims[dim] = holdersAlong(held, tensor, dim);
    std::vector<QRgb> colours(held.layout().sliceCount());
    for (QRgb& colour : progress.over("Colouring the devices", colours)) {
        Holders holders{};
        auto slice = static_cast<std::size_t>(&colour - colours.data());
        for (auto dim = dims.rbegin(); dim != dims.rend(); slice /= (dim++)->size())
            std::ranges::transform(holders, (*dim)[slice % dim->size()], holders.begin(), std::plus());
        ColourMean mean;
        for (const Position holder : std::span(holders).first(holders.front() == holders.back() ? 1 : samples))
            mean.add(tensor.colourOf(holder));
        colour = mean.value();
    }
    return colours;
}

} // namespace shardscope
