#include "core/notation/scanner.h"

#include <fmt/format.h>

namespace shardscope {

TensorType parseTensorType(std::string_view text)
{
    notation::Scanner in(text);
    TensorType type;
    const bool inCall = in.takeCall("Size");
    if (!in.word().empty())
        in.blame(in.offset(), [&] { type.dtype = parseDType(in.takePath()); });
    const std::size_t offset = in.offset();
    if (in.atList()) {
        type.shape = in.integers();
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
