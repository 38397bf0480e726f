#include "core/notation/notation.h"

#include "core/notation/notations.h"
#include "core/notation/options.h"

#include <algorithm>
#include <array>

namespace shardscope {
namespace {

using namespace notation;

/// In the order of menus.
constexpr std::array allNotations{&namedAxes, &subscripts, &strategyEntry, &mindSpore, &jax, &hlo, &shardy, &dTensor};
/// Where two notations begin alike, the one that asks for more comes first.
constexpr std::array byPrecedence{&megatron, &strategyEntry, &subscripts, &jax,      &hlo,
                                  &shardy,   &dTensor,       &mindSpore,  &namedAxes};
constexpr std::array foreignNotations{&megatron, &jax, &hlo, &shardy, &dTensor};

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
            if (std::optional<ParsedLayout> found = readPastedText(start)) {
                found->foreign = true;
                return *std::move(found);
            }
        } catch (const ParseError& lenient) {
            // The reading that got further knows better what is wrong.
            if (lenient.offset >= strict.offset)
                throw;
        }
        throw;
    }
    if (readMore)
        readMore(reading);
    return {.layout = withOptions(std::move(layout), reading.options),
            .tensor = reading.tensor,
            .notes = reading.notes,
            .foreign = reading.foreign};
}

ParsedLayout readFields(const LayoutFields& fields, std::optional<Index> tensorRank, const TensorType& known)
{
    const Scanner split(fields.split, "split");
    // If the split is no whole layout, reading it again after the mesh finds out what is wrong with it.
    try {
        return readLayout({split, tensorRank, known});
    } catch (const ParseError&) { // NOLINT(bugprone-empty-catch)
    }

    const Reading start(Scanner(fields.mesh, "mesh"), tensorRank, known);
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
    if (type.shape)
        return std::ssize(*type.shape);
    return type.names.empty() ? std::nullopt : std::optional(std::ssize(type.names));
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
        if (auto layout = each->read(reading)) {
            reading.foreign = std::ranges::count(foreignNotations, each) > 0;
            return layout;
        }
    }
    return std::nullopt;
}

ParsedLayout parseLayout(std::string_view text, std::optional<Index> tensorRank, const Mesh* mesh)
{
    return readLayout({Scanner(text), tensorRank, {}, mesh});
}

ParsedLayout parseLayout(std::string_view text, const TensorType& known, const Mesh* mesh)
{
    return readLayout({Scanner(text), rankOf(known), known, mesh});
}

ParsedLayout parseFields(const LayoutFields& fields, std::optional<Index> tensorRank)
{
    return readFields(fields, tensorRank, {});
}

ParsedLayout parseFields(const LayoutFields& fields, const TensorType& known)
{
    return readFields(fields, rankOf(known), known);
}

Mesh parseMesh(std::string_view text)
{
    Reading reading(Scanner(text, "mesh"), {}, {});
    readMesh(reading);
    if (!reading.mesh)
        reading.in.expected("a mesh such as dp=2, tp=4");
    reading.in.expectEnd();
    return *reading.mesh;
}

std::string withRenamedAxes(std::string_view split, const Mesh& before, const Mesh& after)
{
    const auto lacks = [](const Mesh& mesh, const std::string& name) {
        return std::ranges::count(mesh.axes(), name, &MeshAxis::name) == 0;
    };
    const auto renamed = [&](std::string word) {
        for (std::size_t axis = 0; axis < before.axes().size() && before.axes().size() == after.axes().size(); ++axis) {
            const std::string& old = before.axes()[axis].name;
            const std::string& now = after.axes()[axis].name;
            if ((word == old || word.ends_with('_' + old)) && lacks(after, old) && lacks(before, now))
                return word.replace(word.size() - old.size(), old.size(), asTyped(now));
        }
        return word;
    };
    std::string text;
    for (Scanner in(split); !in.atEnd();) {
        const std::size_t begin = in.offset();
        const std::string word(in.word());
        in.skipToken();
        text += renamed(word) + std::string(in.textFrom(begin).substr(word.size()));
    }
    return text;
}

std::vector<Spelling> spellingsOf(const Layout& layout, const TensorType& tensor)
{
    if (tensor.shape)
        static_cast<void>(Sharding(layout, *tensor.shape));
    std::vector<Spelling> spellings;
    for (const Notation* each : allNotations) {
        if (each == &subscripts && tensor.names.empty())
            continue;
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
