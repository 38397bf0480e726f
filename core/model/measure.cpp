#include "core/model/measure.h"

#include "core/base/text.h"
#include "core/layout/explain.h"

#include <fmt/format.h>

#include <cmath>

namespace shardscope {

DType usualType()
{
    return parseDType("f32");
}

Measure::Measure(std::optional<DType> assumed)
    : m_assumed(assumed.value_or(usualType()))
{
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
    double bytes = tensor.dtype.value_or(m_assumed).bytes;
    for (const Index length : *tensor.shape)
        bytes *= static_cast<double>(length);
    return bytes;
}

std::string Measure::text(double amount) const
{
    if (m_inBytes)
        return bytesText(static_cast<Total>(std::round(amount)));
    if (amount >= 1e5)
        return roundedText(amount) + " tensors";
    return amount >= 100 || amount == std::round(amount) ? countText(std::llround(amount), "tensor")
                                                         : fmt::format("{:.3g} tensors", amount);
}

std::string Measure::caveat() const
{
    if (!m_inBytes)
        return "No shapes are known, so sizes are counted in tensors. Attach the weights to see bytes.";
    const std::string leftOut = countText(m_shapeless, "tensor") + " of unknown shape";
    if (m_typeAssumed)
        return fmt::format("The sizes assume {} where the type is unknown{}.", m_assumed.name,
                           m_shapeless > 0 ? ", and leave out " + leftOut : "");
    return m_shapeless > 0 ? fmt::format("The sizes leave out {}.", leftOut) : "";
}

} // namespace shardscope
