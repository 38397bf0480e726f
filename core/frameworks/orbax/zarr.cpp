#include "core/frameworks/orbax/zarr.h"

#include "core/formats/torch_archive.h"
#include "core/formats/weight_header.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

namespace shardscope::orbax {
namespace {

InputError unreadZarr(std::string_view what, const Json& value)
{
    return {"format-unsupported",
            fmt::format("has an array with the {} {:.80}, which is not read", what, jsonText(value)),
            "Save the checkpoint with Orbax's defaults."};
}

/// NumPy writes a type as its byte order, its kind and its bytes: "<f4".
DType zarrType(const Json& spelling)
{
    static const std::map<char, std::string_view> kinds{{'f', "float"}, {'i', "int"}, {'u', "uint"}, {'c', "complex"}};
    std::string name = spelling.is_string() ? spelling.get<std::string>() : "";
    if (name == "|b1")
        name = "bool";
    else if (name.size() == 3 && (name[0] == '<' || name[0] == '|') && kinds.contains(name[1]))
        name = fmt::format("{}{}", kinds.at(name[1]), 8 * (name[2] - '0'));
    const std::optional<DType> type = findDType(name);
    if (!type)
        throw unreadZarr("type", spelling);
    return *type;
}

Json memberOr(const Json& object, const char* key)
{
    return object.is_object() ? object.value(key, Json()) : Json();
}

void readCodecs(const Json& codecs, ZarrArray& array)
{
    for (const Json& codec : jsonList(codecs, "codecs")) {
        const Json name = memberOr(codec, "name");
        const Json settings = memberOr(codec, "configuration");
        if (name == "sharding_indexed" && !array.inner && codecs.size() == 1
            && memberOr(settings, "index_location") != "start") {
            array.inner = jsonIntegers(memberOr(settings, "chunk_shape"), "chunk_shape");
            readCodecs(memberOr(settings, "codecs"), array);
        } else if (name == "zstd" && !array.compressed) {
            array.compressed = true;
        } else if (name != "bytes" || memberOr(settings, "endian") == "big") {
            throw unreadZarr("codec", codec);
        }
    }
}

} // namespace

std::string ZarrArray::keyOf(const Shape& position) const
{
    if (position.empty())
        return prefix.empty() ? "0" : "c";
    return fmt::format("{}{}", prefix, fmt::join(position, separator));
}

ZarrArray zarrArrayOf(const Json& metadata)
{
    const bool isThird = memberOr(metadata, "zarr_format") == 3;
    ZarrArray array{.dtype = zarrType(memberOr(metadata, isThird ? "data_type" : "dtype")),
                    .shape = jsonIntegers(memberOr(metadata, "shape"), "shape")};
    if (isThird) {
        array.chunk = jsonIntegers(memberOr(memberOr(memberOr(metadata, "chunk_grid"), "configuration"), "chunk_shape"),
                                   "chunk_shape");
        const Json keys = memberOr(metadata, "chunk_key_encoding");
        if (memberOr(keys, "name") != "default")
            throw unreadZarr("keys", keys);
        array.separator = memberOr(memberOr(keys, "configuration"), "separator") == "." ? "." : "/";
        array.prefix = "c" + array.separator;
        readCodecs(memberOr(metadata, "codecs"), array);
    } else {
        array.chunk = jsonIntegers(memberOr(metadata, "chunks"), "chunks");
        array.separator = memberOr(metadata, "dimension_separator") == "/" ? "/" : ".";
        const Json compressor = memberOr(metadata, "compressor");
        array.compressed = !compressor.is_null();
        if (array.compressed && memberOr(compressor, "id") != "zstd")
            throw unreadZarr("compressor", compressor);
        if (memberOr(metadata, "order") != "C" || !memberOr(metadata, "filters").empty())
            throw unreadZarr("order and filters",
                             Json::array({memberOr(metadata, "order"), memberOr(metadata, "filters")}));
    }
    const Shape& inner = array.inner.value_or(array.chunk);
    bool fits = std::ssize(array.shape) <= limits::tensorRank && array.chunk.size() == array.shape.size()
                && inner.size() == array.shape.size();
    for (std::size_t dim = 0; fits && dim < inner.size(); ++dim)
        fits = inner[dim] > 0 && array.chunk[dim] > 0 && array.chunk[dim] % inner[dim] == 0;
    if (!fits)
        throw damagedFile("has an array whose chunks do not fit its shape");
    torchElements(array.shape);
    torchElements(array.chunk);
    return array;
}

} // namespace shardscope::orbax
