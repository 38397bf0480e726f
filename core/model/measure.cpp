#include "core/model/measure.h"

#include "core/base/text.h"

#include <fmt/format.h>

#include <cmath>

namespace shardscope {

Measure::Measure(const Strategy& strategy)
{
    for (const Parameter& parameter : strategy.parameters)
        count(parameter.tensor);
}

void Measure::count(const TensorType& tensor)
{
    m_inBytes = m_inBytes || tensor.shape;
    m_shapeless += tensor.shape ? 0 : 1;
    m_typeAssumed = m_typeAssumed || (tensor.shape && !tensor.dtype);
}

double Measure::of(const TensorType& tensor) const
{
    if (!tensor.shape)
        return m_inBytes ? 0 : 1;
    // MindSpore keeps trained weights and their state in f32 unless told otherwise.
    double bytes = tensor.dtype ? tensor.dtype->bytes : 4;
    for (const Index length : *tensor.shape)
        bytes *= static_cast<double>(length);
    return bytes;
}

std::string Measure::text(double amount) const
{
    if (m_inBytes)
        return bytesText(static_cast<Total>(std::round(amount)));
    return amount >= 100 || amount == std::round(amount) ? countText(std::llround(amount), "tensor")
                                                         : fmt::format("{:.3g} tensors", amount);
}

std::string Measure::caveat() const
{
    if (!m_inBytes)
        return "No shapes are known, so every tensor counts as one; the weights would give bytes.";
    const std::string leftOut = countText(m_shapeless, "tensor") + " of unknown shape";
    if (m_typeAssumed)
        return fmt::format("Bytes assume f32 where no type is known{}.",
                           m_shapeless > 0 ? ", and leave out " + leftOut : "");
    return m_shapeless > 0 ? fmt::format("Bytes leave out {}.", leftOut) : "";
}

} // namespace shardscope
