#pragma once

#include "core/notation/notation.h"
#include "core/notation/reading.h"
#include "core/notation/tiles.h"

namespace shardscope::notation {

/// Thrown by a notation that cannot express a layout. The message is the reason.
class Inexpressible : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// Each reader consumes text only if it is in this notation, and otherwise returns false or nothing. A mesh in any
/// notation can come before a layout in any other.
struct Notation {
    std::string_view name;
    /// Null if the notation never writes a mesh by itself.
    bool (*readMesh)(Reading&) = nullptr;
    std::optional<Layout> (*read)(Reading&) = nullptr;
    std::string (*print)(const Layout&, const TensorType&) = nullptr;
};

extern const Notation namedAxes;
extern const Notation subscripts;
extern const Notation strategyEntry;
extern const Notation mindSpore;
extern const Notation jax;
extern const Notation hlo;
extern const Notation shardy;
extern const Notation dTensor;
/// It is only read.
extern const Notation megatron;

// What one notation borrows from another.

/// These two try every notation.
bool readAnyMesh(Reading& reading);
std::optional<Layout> readAnyLayout(Reading& reading);

/// Finds the layout, its mesh and its tensor within other text, such as a warning or a line of MLIR. Gives nothing if
/// the text has no known form, or looks like a layout with a typing mistake.
std::optional<ParsedLayout> readPastedText(const Reading& start);

/// Reads "tensor<8x8xf32>", if it comes next. A dynamic shape stays unknown.
std::optional<TensorType> readMlirType(Scanner& in);

/// Reads "[2,4]T(1,0)": the numbers from 0 up, reshaped and transposed.
std::vector<Rank> readIota(Scanner& in);

/// Whether `variable =` comes next, as in code and logs, rather than `axis=2`.
bool atAssignment(Scanner in);
/// Reads and claims an axis as Mesh::nameOf prints it.
SubAxis readNamedAxis(Reading& reading);
/// Reads `[I_x, J]` or `[I, J]{U_x}`, and claims its axes. The names go into `reading.tensor`.
Layout readSubscripts(Reading& reading);
/// The reverse. The layout's cuts must be plain, and only a sum may be pending.
std::string subscriptsText(const Layout& layout, const DimNames& names);
/// Sets a mesh by MindSpore's rules for aliases and `rank_list`.
void setMindSporeMesh(Reading& reading, std::size_t offset, Shape sizes, const std::vector<std::string>& aliases,
                      std::vector<Rank> ranks);
/// The layout as equal tiles on devices in rank order. Throws Inexpressible.
Tiles mindSporeTilesOf(const Layout& layout, const TensorType& tensor);
/// Reads `["x"=2, "y"=4]`, and any `, device_ids=[…]` after it.
void readShardyAxes(Reading& reading);
/// Reads `[{"x"}, {}]`, and the sets of axes after it.
Layout readShardyDims(Reading& reading);

} // namespace shardscope::notation
