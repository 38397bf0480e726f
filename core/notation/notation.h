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
    ParseError(Finding complaint, std::size_t byteOffset, std::string fieldName = {})
        : InputError(std::move(complaint))
        , offset(byteOffset)
        , field(std::move(fieldName))
    {
    }

    std::size_t offset;
    /// From parseFields: "mesh", "split" or "optimizer".
    std::string field;
};

/// Some notations name the tensor's type along with its layout.
struct ParsedLayout {
    Layout layout;
    TensorType tensor;
};

/// Reads any notation. Those that can leave trailing dimensions out are filled up to `tensorRank`, where it is known.
/// Throws ParseError for bad text and InputError for an invalid layout.
ParsedLayout parseLayout(std::string_view text, std::optional<Index> tensorRank = {});
/// Prefer this where the shape is known: HLO and Shardy can split a length unevenly over several axes, which takes
/// another Layout than the even split. The result's type is still only what the text names.
ParsedLayout parseLayout(std::string_view text, const TensorType& known);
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
ParsedLayout parseFields(const LayoutFields& fields, const TensorType& known);

/// A layout in one notation. Either `text` is set, or `reason` says why the notation cannot express it.
struct Spelling {
    std::string notation;
    std::string text;
    std::string reason;
};

/// One for each notation. A known shape must fit the layout; an unknown one is taken to divide.
/// The pipeline stage is left out.
std::vector<Spelling> spellingsOf(const Layout& layout, const TensorType& tensor);

} // namespace shardscope
