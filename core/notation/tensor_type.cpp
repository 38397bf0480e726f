#include "core/notation/scanner.h"

#include "core/notation/notations.h"
#include <fmt/format.h>

namespace shardscope {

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
    if (!in.word().empty())
        in.blame(in.offset(), [&] { type.dtype = parseDType(in.takePath()); });
    const std::size_t offset = in.offset();
    if (in.atList()) {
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
    return fmt::format("{}{}", type.dtype ? type.dtype->name : "",
                       type.shape ? fmt::format("[{}]", fmt::join(*type.shape, ", ")) : "");
}

} // namespace shardscope
