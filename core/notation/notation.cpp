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
constexpr std::array byPrecedence{&megatron, &strategyEntry, &jax, &hlo, &shardy, &dTensor, &mindSpore, &namedAxes};

bool takeAssignment(Scanner& in)
{
    if (!atAssignment(in))
        return false;
    in.takePath();
    return in.take("=");
}

void readMesh(Reading& reading)
{
    const Scanner start = reading.in;
    if (!readAnyMesh(reading) && !(takeAssignment(reading.in) && readAnyMesh(reading)))
        reading.in = start;
    else if (!reading.in.take(","))
        reading.in.take(";");
}

Layout readSplit(Reading& reading)
{
    do {
        if (auto layout = readAnyLayout(reading)) {
            readOptions(reading);
            reading.in.expectEnd();
            return *std::move(layout);
        }
    } while (takeAssignment(reading.in));
    if (reading.mesh)
        reading.in.expected("a split such as (tp, None)", "Give one entry per tensor dimension: a mesh axis, or None.");
    reading.in.expected("a layout such as dp=2, tp=4 (tp, None)",
                        "The spellings of MindSpore, JAX, HLO, Shardy and DTensor are read too.");
}

/// Reads the text as a layout and nothing else. Failing that, it looks for a layout within the text.
ParsedLayout readLayout(const Reading& start, const std::function<void(Reading&)>& readMore = {})
{
    Reading reading = start;
    Layout layout;
    try {
        readMesh(reading);
        layout = readSplit(reading);
    } catch (const ParseError& strict) {
        try {
            if (std::optional<ParsedLayout> found = readPastedText(start))
                return *std::move(found);
        } catch (const ParseError& lenient) {
            // The reading that got further knows better what is wrong.
            if (lenient.offset >= strict.offset)
                throw;
        }
        throw;
    }
    if (readMore)
        readMore(reading);
    return {
        .layout = withOptions(std::move(layout), reading.options), .tensor = reading.tensor, .notes = reading.notes};
}

ParsedLayout readFields(const LayoutFields& fields, std::optional<Index> tensorRank, const std::optional<Shape>& shape)
{
    const Scanner split(fields.split, "split");
    // If the split is no whole layout, reading it again after the mesh finds out what is wrong with it.
    try {
        return readLayout({split, tensorRank, shape});
    } catch (const ParseError&) { // NOLINT(bugprone-empty-catch)
    }

    const Reading start(Scanner(fields.mesh, "mesh"), tensorRank, shape);
    Reading reading = start;
    try {
        readMesh(reading);
    } catch (const ParseError&) {
        return readLayout(start);
    }
    if (!reading.in.atEnd())
        return readLayout(start);
    if (!reading.mesh && split.atList())
        reading.in.expected("a mesh such as dp=2, tp=4");

    reading.in = split;
    reading.meshIsCallable = false;
    return readLayout(reading, [&](Reading& rest) {
        rest.in = Scanner(fields.optimizer, "optimizer");
        if (!rest.in.atEnd())
            readOptimizerShards(rest);
        rest.in.expectEnd();
    });
}

std::optional<Index> rankOf(const TensorType& type)
{
    return type.shape ? std::optional(std::ssize(*type.shape)) : std::nullopt;
}

} // namespace

bool notation::readAnyMesh(Reading& reading)
{
    return std::ranges::any_of(byPrecedence,
                               [&](const Notation* each) { return each->readMesh && each->readMesh(reading); });
}

std::optional<Layout> notation::readAnyLayout(Reading& reading)
{
    for (const Notation* each : byPrecedence) {
        if (auto layout = each->read(reading))
            return layout;
    }
    return std::nullopt;
}

ParsedLayout parseLayout(std::string_view text, std::optional<Index> tensorRank, const Mesh* mesh)
{
    return readLayout({Scanner(text), tensorRank, {}, mesh});
}

ParsedLayout parseLayout(std::string_view text, const TensorType& known, const Mesh* mesh)
{
    return readLayout({Scanner(text), rankOf(known), known.shape, mesh});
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
