#include "core/notation/scanner.h"

#include "core/notation/notations.h"
#include <algorithm>
#include <fmt/format.h>
#include <limits>

namespace shardscope {
namespace {

constexpr Index unsized = std::numeric_limits<Index>::min();

/// Reads `seq=8192`, `seq` or `8192`.
void readDimension(notation::Scanner& in, TensorType& type)
{
    const std::size_t offset = in.offset();
    const std::string name = in.atName() ? in.name("a name") : "";
    if (!name.empty() && std::ranges::count(type.names, name) > 0)
        in.fail(offset, fmt::format("two dimensions are called {:.80}", name));
    if (std::ssize(type.names) >= limits::tensorRank)
        in.fail(offset, fmt::format("a tensor can have at most {} dimensions", limits::tensorRank));
    type.names.push_back(name);
    type.shape->push_back(name.empty() || in.take("=") || in.take(":") ? in.integer() : unsized);
}

/// Whether the list that comes next names a dimension.
bool atNamedList(notation::Scanner in)
{
    if (!in.take("[") && !in.take("("))
        return in.atName() && !in.name("a name").empty() && in.at("=");
    while (in.atInteger() || in.at(","))
        in.skipToken();
    return in.atName();
}

void readNamedSizes(notation::Scanner& in, TensorType& type)
{
    const std::size_t offset = in.offset();
    type.shape.emplace();
    if (in.atList())
        in.list([&] { readDimension(in, type); });
    else
        for (bool more = true; more; more = in.take(",") && !in.atEnd())
            readDimension(in, type);
    const auto missing = std::ranges::find(*type.shape, unsized);
    if (std::ranges::count(*type.shape, unsized) == std::ssize(*type.shape))
        type.shape.reset();
    else if (missing != type.shape->end())
        in.fail(offset, fmt::format("{:.80} has no size", type.names[missing - type.shape->begin()]),
                "Give every dimension a size, as in [batch=2, seq=8192].");
}

} // namespace

std::optional<TensorType> notation::readMlirType(Scanner& in)
{
    Scanner ahead = in;
    if (!ahead.takeWord("tensor") || !ahead.take("<"))
        return std::nullopt;
    in = ahead;
    const std::size_t offset = in.offset();
    Shape shape;
    bool dynamic = false;
    for (; in.atInteger() || in.at("?"); in.expect("x")) {
        dynamic = in.at("?") || dynamic;
        shape.push_back(in.take("?") ? 1 : in.integer());
    }
    std::string name = in.name("an element type");
    if (name == "complex" && in.take("<")) {
        name = in.name("an element type") == "f64" ? "c128" : "c64";
        in.expect(">");
    }
    in.expect(">");
    in.blame(offset, [&] { validateShape(shape); });
    return TensorType{findDType(name == "i1" ? "bool" : name), dynamic ? std::nullopt : std::optional(shape)};
}

TensorType parseTensorType(std::string_view text)
{
    notation::Scanner in(text);
    if (const std::optional<TensorType> mlir = notation::readMlirType(in)) {
        in.expectEnd();
        return *mlir;
    }
    TensorType type;
    const bool inCall = in.takeCall("Size");
    if (!in.word().empty() && !atNamedList(in))
        in.blame(in.offset(), [&] { type.dtype = parseDType(in.takePath()); });
    const std::size_t offset = in.offset();
    if (atNamedList(in)) {
        readNamedSizes(in, type);
    } else if (in.atList()) {
        type.shape = in.integers();
        // HLO adds the order of the dimensions in memory, as in {1,0}.
        if (in.take("{"))
            in.itemsUntil("}", [&] { in.skipValue(); });
    } else if (!in.atEnd()) {
        type.shape.emplace();
        do {
            type.shape->push_back(in.integer());
        } while (in.take(",") ? !in.atEnd() : in.take("x") || in.take("X") || in.take("*"));
    }
    if (inCall)
        in.expect(")");
    in.expectEnd();
    if (type.shape)
        in.blame(offset, [&] { validateShape(*type.shape); });
    return type;
}

std::string tensorTypeText(const TensorType& type)
{
    std::vector<std::string> dims(type.shape ? type.shape->size() : type.names.size());
    for (std::size_t dim = 0; dim < dims.size(); ++dim) {
        const std::string name = ownNameOf(type.names, dim);
        dims[dim] = name.empty() ? "" : notation::asTyped(name) + (type.shape ? "=" : "");
        dims[dim] += type.shape ? std::to_string((*type.shape)[dim]) : "";
    }
    return fmt::format("{}{}", type.dtype ? type.dtype->name : "",
                       type.shape || !dims.empty() ? fmt::format("[{}]", fmt::join(dims, ", ")) : "");
}

void adoptNames(DimNames& names, const DimNames& more)
{
    for (std::size_t dim = 0; dim < more.size(); ++dim) {
        const auto place = static_cast<std::size_t>(std::ranges::find(names, more[dim]) - names.begin());
        if (!more[dim].empty() && place < names.size() && place != dim)
            throw InputError(
                "shape-mismatch",
                fmt::format("{:.80} is dimension {} in one place, and dimension {} in another", more[dim], place, dim),
                "List the dimensions in the same order everywhere.");
    }
    if (names.empty())
        names = more;
}

} // namespace shardscope
