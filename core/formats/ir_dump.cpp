#include "core/formats/ir_dump.h"

#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr int deepestType = 16;

std::string_view stripped(std::string_view text)
{
    const std::size_t first = text.find_first_not_of(" \t\r\n");
    return first == npos ? std::string_view() : text.substr(first, text.find_last_not_of(" \t\r\n") + 1 - first);
}

bool consume(std::string_view& text, std::string_view prefix)
{
    if (!text.starts_with(prefix))
        return false;
    text = stripped(text.substr(prefix.size()));
    return true;
}

/// The place of the first of `stops` that is outside all brackets and quotes, from `at` on.
std::size_t findOutside(std::string_view text, std::size_t at, std::string_view stops, bool angles = false)
{
    for (Index depth = 0; at < text.size(); ++at) {
        const char letter = text[at];
        if (depth == 0 && stops.find(letter) != npos)
            return at;
        if (letter == '"')
            at = std::min(text.find('"', at + 1), text.size());
        else if (letter == '(' || letter == '[' || letter == '{' || (angles && letter == '<'))
            ++depth;
        else if (letter == ')' || letter == ']' || letter == '}' || (angles && letter == '>'))
            --depth;
    }
    return npos;
}

std::vector<std::string_view> itemsInside(std::string_view list, bool angles)
{
    std::vector<std::string_view> items;
    const std::string_view inside = list.size() < 2 ? std::string_view() : list.substr(1, list.size() - 2);
    for (std::size_t at = 0; at < inside.size();) {
        const std::size_t end = std::min(findOutside(inside, at, ",", angles), inside.size());
        if (const std::string_view item = stripped(inside.substr(at, end - at)); !item.empty())
            items.push_back(item);
        at = end + 1;
    }
    return items;
}

std::string_view unquoted(std::string_view text)
{
    const bool quoted = text.size() >= 2 && (text[0] == '"' || text[0] == '\'') && text.back() == text[0];
    return quoted ? text.substr(1, text.size() - 2) : text;
}

/// `kind` is like "Tuple[Tensor[Float32]*2,None]" and `shape` like "TupleShape((4), (4), NoShape)".
IrType typeOf(std::string_view kind, std::string_view shape, int depth)
{
    IrType type;
    if (kind.starts_with("Ref[") && kind.ends_with(']'))
        kind = kind.substr(4, kind.size() - 5);
    if (kind.starts_with("Tensor[")) {
        type.isTensor = true;
        type.dtype = findDType(kind.substr(7, kind.size() - 8));
        type.shape = irIntegers(shape);
        if (type.shape && std::ranges::any_of(*type.shape, [](Index size) { return size < 1; }))
            type.shape.reset();
        if (type.shape)
            validateShape(*type.shape);
    } else if ((kind.starts_with("Tuple[") || kind.starts_with("List[")) && depth < deepestType) {
        type.isTuple = true;
        const std::vector<std::string_view> shapes =
            irItems(shape.substr(std::min(shape.find_first_of("(["), shape.size())));
        for (const std::string_view item : irItems(kind.substr(kind.find('[')))) {
            const std::size_t star = findOutside(item, 0, "*");
            Index count = star == npos ? 1 : irInteger(item.substr(star + 1)).value_or(1);
            for (; count > 0 && type.items.size() < shapes.size(); --count)
                type.items.push_back(typeOf(item.substr(0, star), shapes[type.items.size()], depth + 1));
        }
    }
    return type;
}

bool beginsNode(std::string_view line)
{
    return line.starts_with('%') || line.starts_with("Return(");
}

bool continuesNode(std::string_view line)
{
    return !beginsNode(line) && !line.starts_with(": (") && !line.starts_with('#') && line != "}"
           && !line.starts_with("subgraph ");
}

/// What can still be told of a node that cannot be read: its number, and the variables that it seems to use.
IrNode salvagedNode(std::string_view text, Index line, std::string problem)
{
    const auto variableAt = [&](std::size_t at) { return text.substr(at, text.find_first_of("(), \r\n", at) - at); };
    IrNode node{.line = line,
                .number = text.starts_with('%') ? variableAt(0) : std::string_view(),
                .callee = text.starts_with('%') ? "Unreadable" : "Return",
                .problem = std::move(problem)};
    for (std::size_t at = text.find('%', 1); at != npos; at = text.find('%', at + 1))
        node.arguments.push_back(variableAt(at));
    return node;
}

class DumpReader {
public:
    explicit DumpReader(IrDump& dump)
        : m_dump(dump)
    {
    }

    void read(const Progress& progress)
    {
        std::string_view text = *m_dump.text;
        if (text.starts_with("\xef\xbb\xbf"))
            text.remove_prefix(3);
        for (std::size_t at = 0; at < text.size();) {
            if (++m_line % 4096 == 0)
                progress.report("Reading the dump", static_cast<double>(at), static_cast<double>(text.size()));
            const auto endOfLine = [&](std::size_t begin) { return std::min(text.find('\n', begin), text.size()); };
            std::size_t end = endOfLine(at);
            // A constant tensor can spread a node over several lines.
            Index more = 0;
            for (const bool node = m_open && beginsNode(stripped(text.substr(at, end - at)));
                 node && end < text.size()
                 && continuesNode(stripped(text.substr(end + 1, endOfLine(end + 1) - end - 1)));
                 ++more)
                end = endOfLine(end + 1);
            readLine(stripped(text.substr(at, end - at)));
            m_line += more;
            at = end + 1;
        }
        if (m_dump.entry.empty())
            throw foreign();
        if (m_open)
            throw cutShort(fmt::format("inside subgraph @{:.80}", m_dump.subgraphs.back().name));
        if (std::ssize(m_dump.subgraphs) < m_announced)
            throw cutShort(
                fmt::format("after {} of its {}", m_dump.subgraphs.size(), countText(m_announced, "subgraph")));
        if (!m_dump.find(m_dump.entry))
            throw cutShort(fmt::format("without its entry, @{:.80}", m_dump.entry));
    }

private:
    InputError foreign() const
    {
        return fileError(
            m_dump.path, "dump-foreign",
            fmt::format("line {}: this is not a dump of MindSpore's compiler. A dump begins with \"# IR entry:\"",
                        std::max<Index>(m_line, 1)),
            "Set MS_DEV_SAVE_GRAPHS=1 when compiling, and open a rank's folder of .ir files.");
    }

    InputError cutShort(std::string_view where) const
    {
        return fileError(m_dump.path, "dump-truncated", fmt::format("line {}: the dump ends {}", m_line, where),
                         "The file was cut short. Copy it again, or let the compiler finish writing it.");
    }

    void readLine(std::string_view line)
    {
        if (line.empty())
            return;
        if (m_dump.entry.empty()) {
            if (!consume(line, "# IR entry:") || !consume(line, "@"))
                throw foreign();
            m_dump.entry = line;
        } else if (m_open) {
            readBodyLine(line);
        } else if (consume(line, "# Total subgraphs:")) {
            m_announced = irInteger(line).value_or(0);
        } else if (line.starts_with("%para")) {
            readParameter(line);
        } else if (consume(line, "subgraph @")) {
            const std::size_t open = findOutside(line, 0, "(");
            if (open == npos || !line.ends_with(") {"))
                throw m_dump.error(m_line, "the head of this subgraph is incomplete");
            m_dump.subgraphs.push_back({.name = line.substr(0, line.find_first_of(" (")),
                                        .arguments = irItems(line.substr(open, line.size() - 2 - open))});
            m_open = true;
        }
    }

    void readParameter(std::string_view line)
    {
        const std::size_t colon = line.find(": <");
        const std::size_t close = colon == npos ? npos : findOutside(line, colon + 3, ">", true);
        if (close == npos)
            throw m_dump.error(m_line, "this parameter has no complete type");
        m_dump.parameters.push_back({.id = line.substr(0, colon),
                                     .type = line.substr(colon + 2, close - colon - 1),
                                     .hasDefault = line.find("has_default", close) != npos});
    }

    void readBodyLine(std::string_view line)
    {
        std::vector<IrNode>& nodes = m_dump.subgraphs.back().nodes;
        if (beginsNode(line)) {
            nodes.push_back(readNode(line));
        } else if (line == "}") {
            if (nodes.empty() || !nodes.back().number.empty() || nodes.back().arguments.empty())
                throw m_dump.error(m_line, "the subgraph ends without a Return");
            m_open = false;
        } else if (line.starts_with("subgraph ")) {
            throw m_dump.error(m_line, "a subgraph begins before the last one has ended");
        } else if (!nodes.empty()) {
            readDetail(nodes.back(), line);
        }
    }

    void readDetail(IrNode& node, std::string_view line)
    {
        const auto inBrackets = [](std::string_view text) {
            return text.size() < 2 ? text : text.substr(1, text.size() - 2);
        };
        // With dynamic shapes a second such line follows, with symbols for the sizes.
        if (line.starts_with(": (") && node.argumentTypes.empty()) {
            const std::size_t arrow = line.rfind(") -> (");
            node.argumentTypes = line.substr(2, arrow == npos ? npos : arrow - 1);
            node.resultType = arrow == npos ? std::string_view() : inBrackets(line.substr(arrow + 5));
        } else if (consume(line, "# Scope:")) {
            node.scope = inBrackets(line);
        } else if (consume(line, "# Fullname with scope:")) {
            node.scope = inBrackets(line);
            m_dump.hasFullNames = true;
        } else if (consume(line, "# In file ")) {
            const auto isLibrary = [](std::string_view frame) {
                return frame.substr(0, frame.find(", ")).find("-packages/mindspore/") != npos;
            };
            if (node.frame.empty() || !isLibrary(line) || isLibrary(node.frame))
                node.frame = line;
        }
    }

    IrNode readNode(const std::string_view whole) const
    {
        std::string_view line = whole;
        IrNode node{.line = m_line};
        if (line.starts_with('%')) {
            const std::size_t label = line.find('(');
            const std::size_t equals = line.find(") = ");
            if (equals == npos || label > equals)
                return salvagedNode(whole, m_line, "this node is incomplete: it has no \" = \"");
            node.number = line.substr(0, label);
            node.label = line.substr(label + 1, equals - label - 1);
            line.remove_prefix(equals + 4);
        }
        // A function from an enclosing graph is called as $(…)(arguments).
        const std::size_t open = findOutside(line, line.starts_with("$(") ? findOutside(line, 2, ")") + 1 : 0, "(");
        const std::size_t close = open == npos ? npos : findOutside(line, open + 1, ")");
        if (close == npos)
            return salvagedNode(whole, m_line, "this node is incomplete: its arguments do not end");
        node.callee = line.substr(0, open);
        consume(node.callee, "PrimFunc_");
        node.arguments = irItems(line.substr(open, close + 1 - open));

        for (std::size_t begin = line.find('{', close); begin != npos;) {
            const std::size_t end = findOutside(line, begin + 1, "}");
            if (end == npos)
                return salvagedNode(whole, m_line, "this node is incomplete: its attributes do not end");
            if (std::string_view name = line.substr(begin, end - begin); consume(name, "{instance name:"))
                node.instance = name;
            else
                node.dictionaries.push_back(line.substr(begin, end + 1 - begin));
            begin = line.find('{', end);
        }
        return node;
    }

    IrDump& m_dump;
    Index m_line = 0;
    Index m_announced = 0;
    bool m_open = false;
};

} // namespace

std::vector<std::string_view> irItems(std::string_view list)
{
    return list.find_first_of("([{") == 0 ? itemsInside(list, false) : std::vector<std::string_view>();
}

std::string_view irMember(std::string_view dictionary, std::string_view key)
{
    if (dictionary.find(key) == npos)
        return {};
    for (const std::string_view item : irItems(dictionary)) {
        const std::size_t colon = item.find(':');
        if (colon != npos && unquoted(item.substr(0, colon)) == key)
            return unquoted(stripped(item.substr(colon + 1)));
    }
    return {};
}

std::optional<Index> irInteger(std::string_view value)
{
    if ((value.starts_with("I64(") || value.starts_with("I32(")) && value.ends_with(')'))
        value = value.substr(4, value.size() - 5);
    return integerOf(value);
}

std::optional<std::vector<Index>> irIntegers(std::string_view list)
{
    if (list.find_first_of("([") != 0)
        return std::nullopt;
    std::vector<Index> numbers;
    for (const std::string_view item : irItems(list)) {
        const std::optional<Index> number = irInteger(item);
        if (!number)
            return std::nullopt;
        numbers.push_back(*number);
    }
    return numbers;
}

IrType parseIrType(std::string_view text)
{
    const std::vector<std::string_view> fields = itemsInside(text, false);
    return fields.size() < 2 ? IrType() : typeOf(fields[0], fields[1], 0);
}

std::string_view IrNode::attribute(std::string_view key) const
{
    for (const std::string_view dictionary : dictionaries) {
        if (const std::string_view value = irMember(dictionary, key); !value.empty())
            return value;
    }
    return {};
}

std::vector<IrType> IrNode::parseArgumentTypes() const
{
    std::vector<IrType> types;
    for (const std::string_view text : itemsInside(argumentTypes, true))
        types.push_back(parseIrType(text));
    return types;
}

std::string IrNode::sourceText() const
{
    // PATH:line[~line], column~column/source text/
    const std::size_t comma = frame.find(", ");
    const std::size_t slash = frame.find('/', comma);
    if (slash == npos || !frame.ends_with('/') || slash + 1 == frame.size())
        return std::string(frame.substr(0, comma));
    return fmt::format("{}: {}", frame.substr(0, comma), stripped(frame.substr(slash + 1, frame.size() - slash - 2)));
}

std::string_view irParameterName(std::string_view id)
{
    return id.substr(id.find('_') + 1);
}

const IrSubgraph* IrDump::find(std::string_view name) const
{
    consume(name, "@");
    const auto found = std::ranges::find(subgraphs, name, &IrSubgraph::name);
    return found == subgraphs.end() ? nullptr : &*found;
}

InputError IrDump::error(Index line, std::string_view message) const
{
    return fileError(path, "dump-invalid", fmt::format("line {}: {}", line, message),
                     "The dump is cut short, was edited, or comes from a MindSpore release older than 2.7.");
}

IrDump readIrDump(const Path& path, const Progress& progress)
{
    IrDump dump{.path = path,
                .text = std::make_shared<const std::string>(InputFile(path).readAll(limits::irDumpBytes))};
    DumpReader(dump).read(progress);
    return dump;
}

} // namespace shardscope
