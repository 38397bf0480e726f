#pragma once

#include "core/base/finding.h"
#include "core/layout/layout.h"
#include "core/layout/tensor_type.h"

#include <optional>
#include <string>
#include <string_view>

namespace shardscope {

/// Text that is not a layout or a tensor type. The message names the character.
class ParseError : public InputError {
public:
    ParseError(Finding error, std::size_t byteOffset, std::string fieldName = {})
        : InputError(std::move(error))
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
    /// Set if the text describes a change, as XLA's warnings do. `layout` is then the source.
    std::optional<Layout> target;
    /// Sentences on what was assumed or passed over. Show them.
    std::vector<std::string> notes;
    /// Whether the text is in the notation of another framework than MindSpore.
    bool foreign = false;
};

/// Reads any notation, alone or within a line of a log. `mesh` stands in if the text names none. Some notations may
/// leave out trailing dimensions; those are added up to `tensorRank`. Throws ParseError for bad text, and InputError
/// for an invalid layout.
ParsedLayout parseLayout(std::string_view text, std::optional<Index> tensorRank = {}, const Mesh* mesh = nullptr);
/// Use this if the shape is known. HLO and Shardy can split a length unevenly over several axes, and that needs a
/// different Layout from the even split. The result's tensor type is still only what the text says.
ParsedLayout parseLayout(std::string_view text, const TensorType& known, const Mesh* mesh = nullptr);
/// The simplest text that parses back to the same owners. A MindSpore spelling also keeps its conversion. The text does
/// not include the pipeline stage.
std::string layoutText(const Layout& layout);

/// A mesh by itself, in any notation. Throws like parseLayout.
Mesh parseMesh(std::string_view text);

/// "bf16[8, 8]", "bf16[seq=8, d=8]", "[seq, d]", "[8, 8]", "8,8", "8x8", "bf16", "tensor<8x8xbf16>" or nothing. Throws
/// like parseLayout.
TensorType parseTensorType(std::string_view text);
std::string tensorTypeText(const TensorType& type);
/// Takes the further names if there are none yet. Throws InputError if the two lists put one name in different places.
void adoptNames(DimNames& names, const DimNames& more);

/// A layout as the window's three fields show it.
struct LayoutFields {
    std::string mesh; ///< "dp=2, tp=4"
    std::string split; ///< "(tp, None)"
    std::string optimizer; ///< "", "2", "all", or the axes: "dp"

    bool operator==(const LayoutFields&) const = default;
};

LayoutFields fieldsOf(const Layout& layout);
/// If the mesh field or the split field holds a whole layout, the other fields are ignored. A ParseError's offset and
/// message refer to the field that has the error.
ParsedLayout parseFields(const LayoutFields& fields, std::optional<Index> tensorRank = {});
ParsedLayout parseFields(const LayoutFields& fields, const TensorType& known);

/// The text of a split, with the names of the axes that `after` renames. An axis is renamed if it keeps its place and
/// gets a new name.
std::string withRenamedAxes(std::string_view split, const Mesh& before, const Mesh& after);

/// A layout in one notation. Either `text` is set, or `reason` says why the notation cannot express it.
struct Spelling {
    std::string notation;
    std::string text;
    std::string reason;
};

/// One spelling for each notation, without the pipeline stage. A known shape must fit the layout. An unknown shape is
/// assumed to divide evenly. Subscripts are listed only if the dimensions have names.
std::vector<Spelling> spellingsOf(const Layout& layout, const TensorType& tensor);

} // namespace shardscope
