#include "core/base/text.h"
#include "core/notation/notations.h"
#include "core/notation/options.h"
#include "core/notation/python.h"
#include <algorithm>
#include <array>
#include <fmt/format.h>
#include <map>
#include <set>

// Warnings, exceptions and lines of HLO or MLIR. They are not parsed; the known forms within them are.

namespace shardscope::notation {
namespace {

bool atCallOf(const Scanner& in, std::initializer_list<std::string_view> functions)
{
    return std::ranges::any_of(functions, [&](std::string_view function) {
        Scanner ahead = in;
        return ahead.word() == function && ahead.takeWord(function) && ahead.follows(in.word()) && ahead.at("(");
    });
}

bool atKnownMesh(Scanner in)
{
    if (atCallOf(in, {"Mesh", "AbstractMesh", "make_mesh", "DeviceMesh", "init_device_mesh", "OrderedDict"}))
        return true;
    if (Scanner ahead = in; ahead.takeWord("mesh"))
        return ahead.take(":") && ahead.at("(");
    return in.at("sdy.mesh @") || in.at("DeviceMesh:(");
}

/// Forms that people type too. A mistake after one is more likely than a log.
bool atTypedLayout(Scanner in)
{
    if (atCallOf(in, {"P", "PartitionSpec"}))
        return true;
    if (!in.take("(") && !in.take("["))
        return false;
    return atCallOf(in, {"Shard", "_StridedShard", "Replicate", "Partial", "_Partial", "_MaskPartial", "MaskPartial",
                         "_NormPartial"});
}

bool atPrintedLayout(Scanner in)
{
    if (atCallOf(in, {"NamedSharding", "Spec", "DTensorSpec", "ShardedTensor"}) || in.at("#sdy.sharding")
        || in.at("<@"))
        return true;
    if (const std::string_view word = in.word();
        !word.empty() && findDType(word) && in.takeWord(word) && in.take("[")) {
        while (in.atInteger() || in.at(","))
            in.skipToken();
        return in.at("@");
    }
    if (!in.take("{"))
        return false;
    in.take("{");
    constexpr std::array words{"replicated", "maximal", "maximal_mesh", "unreduced", "manual", "unknown"};
    return in.at("devices=[") || in.at("mesh[") || std::ranges::count(words, in.word()) > 0;
}

/// "shard_order=…", "ShardOrderEntry(…)" or "S(0)[1]"
bool atShardOrder(Scanner in)
{
    if (in.takeWord("shard_order") || in.takeWord("ShardOrderEntry"))
        return (in.take("=") || in.take(":") || in.at("(")) && !in.takeWord("None");
    if (!in.word().ends_with('S') || !in.takeWord(in.word()) || !in.take("(") || !in.atInteger())
        return false;
    in.skipToken();
    return in.at(")[");
}

void skipAttribute(Scanner& in)
{
    Scanner ahead = in;
    try {
        ahead.skipValue();
        in = ahead;
    } catch (const ParseError&) { // NOLINT(bugprone-empty-catch): the line was cut short within a string
    }
}

/// A tensor type that the text mentions.
struct Mention {
    enum class Kind {
        Mlir, ///< tensor<8x8xf32>
        Argument, ///< the same, right before its attributes
        Result, ///< "= f32[8,8]", the result of an HLO instruction
        Other,
    };

    Kind kind = Kind::Other;
    TensorType type;
    std::size_t offset = 0;
};

/// Gives nothing for text that only begins like a type.
std::optional<Mention> mentionAt(Scanner in, bool afterEquals)
{
    const std::size_t offset = in.offset();
    const std::string_view word = in.word();
    try {
        if (const std::optional<TensorType> type = word == "tensor" ? readMlirType(in) : std::nullopt)
            return Mention{in.at("{") ? Mention::Kind::Argument : Mention::Kind::Mlir, *type, offset};
        if (word.empty() || !in.takeWord(word))
            return std::nullopt;
        if (word == "dtype" && in.take("="))
            return Mention{.type = {.dtype = findDType(in.takePath())}, .offset = offset};
        if (word == "shape" && !in.take("="))
            in.take(":");
        const std::optional<DType> dtype = in.follows(word) && in.at("[") ? findDType(word) : std::nullopt;
        if (!dtype && (word != "shape" || (!in.atList() && in.word() != "torch")))
            return std::nullopt;
        Mention mention{
            dtype && afterEquals ? Mention::Kind::Result : Mention::Kind::Other, {dtype, readSizes(in)}, offset};
        validateShape(*mention.type.shape);
        return mention;
    } catch (const InputError&) {
        return std::nullopt;
    }
}

class PastedText {
public:
    explicit PastedText(const Reading& start)
        : m_start(start)
    {
        m_start.pasted = true;
        constexpr std::size_t most = 200;
        bool afterEquals = false;
        Scanner in = start.in;
        for (; !in.atEnd(); in.skipToken()) {
            // These repeat the sharding, or quote other code.
            if (in.at("frontend_attributes={") || in.at("metadata={op_"))
                skipAttribute(in);
            if (atKnownMesh(in))
                m_meshes.push_back(in);
            else if (atTypedLayout(in) || atPrintedLayout(in))
                m_layouts.push_back(in);
            else if (atShardOrder(in))
                m_orders.push_back(in);
            else if (const std::optional<Mention> mention = mentionAt(in, afterEquals))
                m_mentions.push_back(*mention);
            afterEquals = in.at("=");
            if (m_meshes.size() + m_layouts.size() + m_orders.size() + m_mentions.size() > most)
                in.fail(in.offset(), fmt::format("the text has more than {} layouts, meshes and types", most),
                        "Paste only the line of one tensor, and its mesh.");
        }
        m_text = in.textFrom(0);
    }

    std::optional<ParsedLayout> read()
    {
        if (m_layouts.empty())
            return std::nullopt;
        try {
            if (!readLeadingMesh())
                return std::nullopt;
            return readLayouts();
        } catch (const ParseError&) {
            if (m_mistyped)
                return std::nullopt;
            throw;
        }
    }

private:
    struct Found {
        ParsedLayout parsed;
        Scanner begin;
        Scanner end;
    };

    /// The user may have typed "x=2, y=4" in front. Returns false if a mistake in that mesh follows it.
    bool readLeadingMesh()
    {
        Scanner ahead = m_start.in;
        if (m_start.mesh || !ahead.takeWord(ahead.word()) || !ahead.take("="))
            return true;
        Reading reading = m_start;
        try {
            if (!namedAxes.readMesh(reading))
                return true;
        } catch (const ParseError&) {
            m_mistyped = true;
            return true;
        }
        m_start = reading;
        const std::size_t first = m_layouts.front().offset();
        return first == reading.in.offset()
               || (first > reading.in.offset() && !reading.in.atList()
                   && m_layouts.front().textFrom(reading.in.offset()).find_first_of(":(%") != std::string_view::npos);
    }

    bool sameLine(std::size_t one, std::size_t other) const
    {
        return m_text.find('\n', std::min(one, other)) >= std::max(one, other);
    }

    /// The mention that is about the layout at this offset.
    Mention mentionFor(std::size_t offset) const
    {
        std::optional<Mention> own;
        for (const Mention& mention : m_mentions) {
            if (mention.kind == Mention::Kind::Other || (!sameLine(mention.offset, offset) && !isXlaWarning()))
                continue;
            // The arguments of a manual computation have the types of one device's block.
            if (const std::size_t manual = m_text.rfind("manual_axes=", mention.offset);
                manual != std::string_view::npos && sameLine(manual, mention.offset))
                continue;
            // An argument's attributes follow its type. An operation's result is the last type of its line.
            if (!own
                || (own->kind != Mention::Kind::Result
                    && (own->kind != Mention::Kind::Argument || mention.offset < offset)))
                own = mention;
        }
        if (own)
            return *own;
        std::set<Shape> shapes;
        std::map<std::string_view, DType> types;
        for (const auto& [kind, type, place] : m_mentions) {
            if (type.shape && kind == Mention::Kind::Other)
                shapes.insert(*type.shape);
            if (type.dtype && kind == Mention::Kind::Other)
                types.emplace(type.dtype->name, *type.dtype);
        }
        return {.type = {types.size() == 1 ? std::optional(types.begin()->second) : std::nullopt,
                         shapes.size() == 1 ? std::optional(*shapes.begin()) : std::nullopt}};
    }

    bool isXlaWarning() const { return m_text.find("rematerialization") != std::string_view::npos; }

    static Found readOn(Reading reading, const Scanner& at, const TensorType& type)
    {
        reading.in = at;
        reading.tensor.dtype = type.dtype;
        if (type.shape)
            reading.setShape(at.offset(), *type.shape);
        std::optional<Layout> layout = readAnyLayout(reading);
        if (!layout)
            at.expected("a layout");
        Scanner end = reading.in;
        readOptions(reading);
        if (reading.in.textFrom(end.offset()).find('=') != std::string_view::npos)
            end = reading.in;
        return {{.layout = withOptions(*std::move(layout), reading.options),
                 .tensor = reading.tensor,
                 .notes = reading.notes},
                at,
                end};
    }

    /// A form that has no mesh of its own is tried on each mesh of the text.
    Found readAt(const Scanner& at, const TensorType& type, const Mesh* otherMesh) const
    {
        Reading reading = m_start;
        reading.otherMesh = m_meshes.empty() ? otherMesh : nullptr;
        try {
            return readOn(reading, at, type);
        } catch (const ParseError&) {
            if (m_meshes.empty() || m_start.mesh)
                throw;
        }
        std::optional<Found> found;
        std::optional<ParseError> failure;
        for (const Scanner& mesh : m_meshes) {
            reading = m_start;
            reading.in = mesh;
            readAnyMesh(reading);
            try {
                Found other = readOn(reading, at, type);
                if (found && other.parsed.layout != found->parsed.layout)
                    throw InputError("text-invalid", "the text has several meshes, and the layout fits more than one",
                                     "Paste only the layout and its own mesh.");
                found = std::move(other);
            } catch (const ParseError& error) {
                failure = failure.value_or(error);
            }
        }
        if (!found)
            throw ParseError(*failure);
        return *found;
    }

    /// After partitioning, HLO prints the block of one device.
    Found readWithType(const Scanner& at, const Mesh* otherMesh) const
    {
        const Mention mention = mentionFor(at.offset());
        Found found = readAt(at, mention.type, otherMesh);
        if (mention.kind != Mention::Kind::Result)
            return found;
        const Shape& printed = *mention.type.shape;
        const Shape pieces = found.parsed.layout.sliceGrid();
        if (pieces.size() != printed.size())
            return found;
        Shape whole = printed;
        bool givenFits = m_start.shape && m_start.shape->size() == printed.size();
        for (std::size_t dim = 0; dim < whole.size(); ++dim) {
            whole[dim] = checkedProduct(printed[dim], pieces[dim]);
            givenFits = givenFits && ceilDiv((*m_start.shape)[dim], pieces[dim]) == printed[dim];
        }
        if (givenFits || isXlaWarning())
            found = readAt(at, {mention.type.dtype, givenFits ? m_start.shape : whole}, otherMesh);
        if (!givenFits && whole != printed)
            found.parsed.notes.push_back(
                isXlaWarning() ? fmt::format("The warning prints one device's block, {}. So the whole tensor is {}, or "
                                             "a little smaller if it is padded.",
                                             listText(printed), listText(whole))
                               : fmt::format("Shardscope guesses that {} is the whole tensor. A compiled module prints "
                                             "one device's block instead; then give the shape {}.",
                                             listText(printed), listText(whole)));
        return found;
    }

    /// Text such as ".T" or "opt_shard_sise=2" after a layout that begins the text is a mistake, not a log.
    bool hasMistakeAfter(const Found& found) const
    {
        Scanner rest = found.end;
        const std::size_t firstMesh = m_meshes.empty() ? m_text.size() : m_meshes.front().offset();
        const bool begins = std::min(firstMesh, found.begin.offset()) <= m_start.in.offset();
        if (!begins || rest.atEnd())
            return false;
        if (rest.at(".") || rest.atList() || (atTypedLayout(found.begin) && firstMesh == m_text.size()))
            return true;
        rest.take(",");
        const std::string_view word = rest.word();
        return word != "metadata" && word != "frontend_attributes" && word != "memory_kind" && !word.empty()
               && rest.takeKey(word);
    }

    /// The target, if the text goes on with "to" and a second layout.
    std::optional<Found> readTarget(const Found& source) const
    {
        Scanner rest = source.end;
        if (!rest.takeWord("to"))
            return std::nullopt;
        rest.takeWord("sharding");
        if (!atPrintedLayout(rest) && !atTypedLayout(rest))
            return std::nullopt;
        return readAt(rest, source.parsed.tensor, &source.parsed.layout.mesh());
    }

    std::optional<ParsedLayout> readLayouts() const
    {
        // In "from {replicated} to {devices=…}" only the second layout says how many devices there are.
        std::optional<Mesh> laterMesh;
        if (m_layouts.size() > 1 && m_layouts[0].at("{replicated") && m_layouts[1].at("{devices"))
            laterMesh = readAt(m_layouts[1], {}, nullptr).parsed.layout.mesh();
        const Found first = readWithType(m_layouts.front(), laterMesh ? &*laterMesh : m_start.otherMesh);
        if (hasMistakeAfter(first))
            return std::nullopt;
        ParsedLayout parsed = first.parsed;
        const std::optional<Found> target = readTarget(first);
        std::size_t done = (target ? target->end : first.end).offset();
        std::vector<Scanner> unread = m_orders;
        const auto markRead = [&](const Scanner& begin) {
            std::erase_if(unread,
                          [&](const Scanner& at) { return at.offset() >= begin.offset() && at.offset() < done; });
        };
        markRead(first.begin);
        for (const Scanner& at : m_layouts) {
            if (at.offset() < done)
                continue;
            const Found other = readWithType(at, &parsed.layout.mesh());
            if (other.parsed.layout != parsed.layout
                || (other.parsed.tensor.shape && other.parsed.tensor.shape != parsed.tensor.shape))
                at.fail(at.offset(), "the text has the layouts of several tensors",
                        "Paste only the part about one tensor, and its mesh.");
            done = other.end.offset();
            markRead(at);
        }
        if (!unread.empty())
            unread[0].fail(unread[0].offset(), "this shard order stands apart from the placements that it changes",
                           "Give the mesh, and then the placements with their order, as in S(0)[1]S(0)[0].");
        // HLO's tiles name no reduction. Only the attribute that repeats the sharding does.
        for (const char* named : {"unreduced=max", "unreduced=min"}) {
            const std::size_t offset = m_text.find(named);
            if (offset != std::string_view::npos && !parsed.layout.partialAxes().empty()
                && parsed.layout.reduction() == "sum")
                first.begin.fail(offset, fmt::format("the text has both a partial sum and {}", named),
                                 "Paste only the sharding that names the reduction, and its mesh.");
        }
        const auto quoted = [](const Found& found) {
            const std::string_view text = found.end.textFrom(found.begin.offset());
            return fmt::format("\"{:.70}{}\"", text.substr(0, text.find_last_not_of(" \t\r\n") + 1),
                               text.size() > 70 ? "…" : "");
        };
        if (target)
            parsed.target = target->parsed.layout;
        parsed.notes.insert(parsed.notes.begin(),
                            fmt::format("Found {}{} in the text, and passed over the words around.", quoted(first),
                                        target ? " and " + quoted(*target) : ""));
        return parsed;
    }

    Reading m_start;
    std::string_view m_text;
    std::vector<Scanner> m_meshes;
    std::vector<Scanner> m_layouts;
    std::vector<Scanner> m_orders;
    std::vector<Mention> m_mentions;
    /// The text begins like a typed mesh that cannot be read.
    bool m_mistyped = false;
};

} // namespace

std::optional<ParsedLayout> readPastedText(const Reading& start)
{
    return PastedText(start).read();
}

} // namespace shardscope::notation
