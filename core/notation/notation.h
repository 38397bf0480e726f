#pragma once

#include "core/base/dtype.h"
#include "core/base/finding.h"
#include "core/layout/layout.h"

#include <optional>
#include <string>
#include <string_view>

namespace shardscope {

/// What is known about a tensor apart from its layout.
struct TensorType {
    std::optional<DType> dtype;
    std::optional<Shape> shape;

    bool operator==(const TensorType&) const = default;
};

/// Text that is not a layout or a tensor type. The message names the character.
class ParseError : public InputError {
public:
    ParseError(Finding complaint, std::size_t byteOffset)
        : InputError(std::move(complaint))
        , offset(byteOffset)
    {
    }

    std::size_t offset;
};

/// Some notations name the tensor's type along with its layout.
struct ParsedLayout {
    Layout layout;
    TensorType tensor;
};

/// Reads any notation. Those that can leave trailing dimensions out are filled up to `tensorRank`, where it is known.
/// Throws ParseError for bad text and InputError for an invalid layout.
ParsedLayout parseLayout(std::string_view text, std::optional<Index> tensorRank = {});
/// The plainest text that parses back to the same owners and, for MindSpore's spellings, the same conversion.
/// The pipeline stage is left out.
std::string layoutText(const Layout& layout);

/// "bf16[8, 8]", "[8, 8]", "8,8", "8x8", "bf16" or nothing. Throws like parseLayout.
TensorType parseTensorType(std::string_view text);
std::string tensorTypeText(const TensorType& type);

/// A layout as the window's three fields show it.
struct LayoutFields {
    std::string mesh; ///< "dp=2, tp=4"
    std::string split; ///< "(tp, None)"
    std::string optimizer; ///< "", "2", "all", or the axes: "dp"

    bool operator==(const LayoutFields&) const = default;
};

LayoutFields fieldsOf(const Layout& layout);
/// A whole layout pasted into the mesh or the split field stands for all three.
/// A ParseError's offset and message refer to the field that is at fault.
ParsedLayout parseFields(const LayoutFields& fields, std::optional<Index> tensorRank = {});

} // namespace shardscope
