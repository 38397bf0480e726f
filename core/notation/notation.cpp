#include "core/notation/notation.h"

#include "core/notation/notations.h"
#include "core/notation/options.h"

#include <algorithm>
#include <array>

namespace shardscope {
namespace {

using namespace notation;

/// In the order of menus.
constexpr std::array allNotations{&namedAxes, &strategyEntry, &mindSpore, &jax, &hlo, &shardy, &dTensor};
/// Where two notations begin alike, the one that asks for more comes first.
constexpr std::array byPrecedence{&strategyEntry, &jax, &hlo, &shardy, &dTensor, &mindSpore, &namedAxes};

bool takeAssignment(Scanner& in)
{
    if (!atAssignment(in))
        return false;
    in.takePath();
    return in.take("=");
}

void readMesh(Reading& reading)
{
    const auto readAny = [&] {
        return std::ranges::any_of(byPrecedence,
                                   [&](const Notation* each) { return each->readMesh && each->readMesh(reading); });
    };
    const Scanner start = reading.in;
    if (!readAny() && !(takeAssignment(reading.in) && readAny()))
        reading.in = start;
    else if (!reading.in.take(","))
        reading.in.take(";");
}

Layout readSplit(Reading& reading)
{
    do {
        for (const Notation* each : byPrecedence) {
            if (auto layout = each->read(reading)) {
                readOptions(reading);
                reading.in.expectEnd();
                return *std::move(layout);
            }
        }
    } while (takeAssignment(reading.in));
    if (reading.mesh)
        reading.in.expected("a split such as (tp, None)", "Give one entry per tensor dimension: a mesh axis, or None.");
    reading.in.expected("a layout such as dp=2, tp=4 (tp, None)",
                        "The spellings of MindSpore, JAX, HLO, Shardy and DTensor are read too.");
}

ParsedLayout finish(Reading& reading)
{
    Layout layout = readSplit(reading);
    return {withOptions(std::move(layout), reading.options), reading.tensor};
}

ParsedLayout readLayout(Reading reading)
{
    readMesh(reading);
    return finish(reading);
}

ParsedLayout readFields(const LayoutFields& fields, std::optional<Index> tensorRank, const std::optional<Shape>& shape)
{
    const Scanner split(fields.split, "split");
    // If the split is no whole layout, reading it again after the mesh finds out what is wrong with it.
    try {
        return readLayout({split, tensorRank, shape});
    } catch (const ParseError&) { // NOLINT(bugprone-empty-catch)
    }
    Reading reading(Scanner(fields.mesh, "mesh"), tensorRank, shape);
    readMesh(reading);
    if (!reading.in.atEnd())
        return finish(reading);
    if (!reading.mesh && split.atList())
        reading.in.expected("a mesh such as dp=2, tp=4");
    reading.in = split;
    reading.meshIsCallable = false;
    readMesh(reading);
    Layout layout = readSplit(reading);
    reading.in = Scanner(fields.optimizer, "optimizer");
    if (!reading.in.atEnd())
        readOptimizerShards(reading);
    reading.in.expectEnd();
    return {withOptions(std::move(layout), reading.options), reading.tensor};
}

std::optional<Index> rankOf(const TensorType& type)
{
    return type.shape ? std::optional(std::ssize(*type.shape)) : std::nullopt;
}

} // namespace

ParsedLayout parseLayout(std::string_view text, std::optional<Index> tensorRank)
{
    return readLayout({Scanner(text), tensorRank, {}});
}

ParsedLayout parseLayout(std::string_view text, const TensorType& known)
{
    return readLayout({Scanner(text), rankOf(known), known.shape});
}

ParsedLayout parseFields(const LayoutFields& fields, std::optional<Index> tensorRank)
{
    return readFields(fields, tensorRank, {});
}

ParsedLayout parseFields(const LayoutFields& fields, const TensorType& known)
{
    return readFields(fields, rankOf(known), known.shape);
}

std::vector<Spelling> spellingsOf(const Layout& layout, const TensorType& tensor)
{
    if (tensor.shape)
        static_cast<void>(Sharding(layout, *tensor.shape));
    std::vector<Spelling> spellings;
    for (const Notation* each : allNotations) {
        Spelling& spelling = spellings.emplace_back(Spelling{.notation = std::string(each->name)});
        try {
            spelling.text = each->print(layout, tensor);
        } catch (const Inexpressible& reason) {
            spelling.reason = reason.what();
        }
    }
    return spellings;
}

} // namespace shardscope
