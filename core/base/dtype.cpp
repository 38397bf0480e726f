#include "core/base/dtype.h"

#include "core/base/finding.h"
#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace shardscope {
namespace {

struct Spellings {
    DType type;
    std::array<std::string_view, 3> others;
};

constexpr auto knownTypes = std::to_array<Spellings>({
    {{"bf16", 2}, {"bfloat16"}},
    {{"f16", 2}, {"float16", "fp16", "half"}},
    {{"f32", 4}, {"float32", "fp32", "float"}},
    {{"f64", 8}, {"float64", "fp64", "double"}},
    {{"f8e4m3", 1}, {"f8_e4m3", "float8_e4m3fn", "f8e4m3fn"}},
    {{"f8e5m2", 1}, {"f8_e5m2", "float8_e5m2"}},
    {{"i4", 1}, {"int4", "qint4x2"}}, // MindSpore's shapes count the bytes, each of which packs two values
    {{"i8", 1}, {"int8", "s8"}},
    {{"i16", 2}, {"int16", "s16"}},
    {{"i32", 4}, {"int32", "s32"}},
    {{"i64", 8}, {"int64", "s64"}},
    {{"u8", 1}, {"uint8"}},
    {{"u16", 2}, {"uint16"}},
    {{"u32", 4}, {"uint32"}},
    {{"u64", 8}, {"uint64"}},
    {{"c64", 8}, {"complex64"}},
    {{"c128", 16}, {"complex128"}},
    {{"bool", 1}, {"pred", "b8"}},
});

} // namespace

std::optional<DType> findDType(std::string_view spelling)
{
    const std::string lower = lowerCase(spelling);
    for (const auto& [type, others] : knownTypes) {
        if (!lower.empty() && (type.name == lower || std::ranges::find(others, lower) != others.end()))
            return type;
    }
    return std::nullopt;
}

DType parseDType(std::string_view spelling)
{
    if (const auto type = findDType(spelling))
        return *type;
    std::vector<std::string_view> names;
    names.reserve(knownTypes.size());
    for (const Spellings& known : knownTypes)
        names.push_back(known.type.name);
    throw InputError("dtype-unknown", fmt::format("\"{}\" is not an element type", spelling),
                     fmt::format("Use one of {}.", fmt::join(names, ", ")));
}

} // namespace shardscope
