#include "core/graph/xla/hlo_module.h"

#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <unordered_map>
#include <utility>

namespace shardscope::xla {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;
constexpr int deepestCall = 200;
constexpr std::size_t mostFrames = 8;
constexpr std::string_view moduleKeyword = "HloModule ";

/// The first `wanted` that is outside all brackets and quotes, or else the end.
std::size_t findOutside(std::string_view text, char wanted)
{
    int depth = 0;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const char letter = text[at];
        if (letter == wanted && depth == 0)
            return at;
        if (letter == '(' || letter == '[' || letter == '{') {
            ++depth;
        } else if (letter == ')' || letter == ']' || letter == '}') {
            --depth;
        } else if (letter == '"') {
            for (++at; at < text.size() && text[at] != '"'; ++at)
                at += text[at] == '\\' ? 1 : 0;
        }
    }
    return text.size();
}

/// Removes the text up to and including the separator, and returns what stood before it.
std::string_view takeUntil(std::string_view& text, char separator)
{
    const std::size_t end = findOutside(text, separator);
    const std::string_view part = text.substr(0, end);
    text.remove_prefix(std::min(end + 1, text.size()));
    return trimmed(part);
}

std::string_view valueIn(std::string_view fields, char separator, std::string_view key)
{
    while (!fields.empty()) {
        const std::string_view field = takeUntil(fields, separator);
        if (field.size() > key.size() && field.starts_with(key) && field[key.size()] == '=')
            return field.substr(key.size() + 1);
    }
    return {};
}

/// XLA escapes text as C does. It writes each byte of a non-ASCII letter as three octal digits.
std::string unquoted(std::string_view text)
{
    if (!text.starts_with('"'))
        return std::string(text);
    text = insideBrackets(text);
    std::string plain;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const bool escaped = text[at] == '\\' && at + 1 < text.size();
        at += escaped ? 1 : 0;
        const std::string_view digits = text.substr(at, 3);
        int byte = 0;
        const char* end = std::from_chars(digits.data(), digits.data() + digits.size(), byte, 8).ptr;
        const bool isOctal = escaped && end - digits.data() == 3;
        plain += isOctal ? static_cast<char>(byte) : text[at];
        at += isOctal ? 2 : 0;
    }
    return plain;
}

/// An operand can have its type or a comment before it.
std::string_view lastName(std::string_view text)
{
    return text.substr(text.find_last_of(" /%") + 1);
}

std::string_view withoutPreamble(std::string_view text)
{
    text.remove_prefix(text.starts_with("\xef\xbb\xbf") ? 3 : 0);
    return text;
}

InputError invalidHlo(Index line, std::string_view problem)
{
    return {"program-invalid", fmt::format("line {}: {}", line, problem),
            "Save the text of compiled.as_text() whole, and do not edit it."};
}

std::vector<Index> integersIn(std::string_view list)
{
    std::vector<Index> numbers;
    for (std::string_view item : splitOutsideBrackets(list, ',')) {
        // A dynamic length has an upper bound, and that much is sent.
        item.remove_prefix(item.starts_with("<=") ? 2 : 0);
        const std::optional<Index> number = integerOf(item.substr(item.rfind('/') + 1));
        if (!number || *number < 0)
            throw InputError("program-invalid", fmt::format("\"{:.40}\" is no length or dimension", item));
        numbers.push_back(*number);
    }
    return numbers;
}

Index bitsOfElement(std::string_view dtype, std::string_view layout)
{
    const std::string_view digits = dtype.substr(std::min(dtype.find_first_of("123456789"), dtype.size()));
    const Index bits = integerOf(digits.substr(0, digits.find_first_not_of("0123456789"))).value_or(8);
    // Values of less than a byte are packed only if the layout says so.
    return bits < 8 && layout.find("E(") == nowhere ? 8 : bits;
}

} // namespace

std::string ArrayType::text() const
{
    return std::string(dtype) + listText(shape);
}

std::vector<ArrayType> arraysOf(std::string_view type)
{
    std::vector<ArrayType> arrays;
    for (std::size_t open = type.find('['); open != nowhere; open = type.find('[')) {
        const std::size_t close = type.find(']', open);
        if (close == nowhere)
            throw InputError("program-invalid", "a type has no closing bracket");
        const std::string_view before = type.substr(0, open);
        ArrayType array{.dtype = before.substr(before.find_last_of("(, /") + 1),
                        .shape = integersIn(type.substr(open + 1, close - open - 1))};
        type.remove_prefix(close + 1);
        const std::string_view layout = type.starts_with('{') ? type.substr(1, type.find('}') - 1) : "";
        array.minorToMajor = integersIn(layout.substr(0, layout.find(':')));
        if (std::ssize(array.shape) > limits::tensorRank)
            throw InputError("program-invalid", fmt::format("an array has over {} dimensions", limits::tensorRank));
        array.bytes = ceilDiv(checkedProduct(checkedProduct(array.shape), bitsOfElement(array.dtype, layout)), 8);
        if (array.dtype != "token")
            arrays.push_back(std::move(array));
    }
    return arrays;
}

std::optional<ArrayType> arrayOf(std::string_view type)
{
    const std::vector<ArrayType> arrays = type.starts_with('(') ? std::vector<ArrayType>() : arraysOf(type);
    return arrays.size() == 1 ? std::optional(arrays[0]) : std::nullopt;
}

std::vector<std::string_view> splitOutsideBrackets(std::string_view text, char separator)
{
    std::vector<std::string_view> parts;
    while (!text.empty())
        parts.push_back(takeUntil(text, separator));
    return parts;
}

std::string_view insideBrackets(std::string_view text)
{
    return text.size() < 2 ? std::string_view() : text.substr(1, text.size() - 2);
}

std::string_view Instruction::attribute(std::string_view key) const
{
    return valueIn(attributes, ',', key);
}

std::string Instruction::metadata(std::string_view key) const
{
    return unquoted(valueIn(insideBrackets(attribute("metadata")), ' ', key));
}

std::vector<Index> Instruction::integers(std::string_view key) const
{
    return integersIn(insideBrackets(attribute(key)));
}

std::string_view moduleNameIn(std::string_view head)
{
    head = trimmed(withoutPreamble(head));
    if (!head.starts_with(moduleKeyword))
        return {};
    head = trimmed(head.substr(moduleKeyword.size()));
    return head.substr(0, head.find_first_of(", \r\n"));
}

class Module::Reader {
public:
    explicit Reader(Module& module)
        : m_module(module)
    {
    }

    void read(const Progress& progress)
    {
        std::string_view rest = withoutPreamble(m_module.m_text);
        while (!rest.empty()) {
            const std::size_t end = std::min(rest.find('\n'), rest.size());
            const std::string_view line = trimmed(rest.substr(0, end));
            rest.remove_prefix(std::min(end + 1, rest.size()));
            ++m_line;
            progress.step("Reading the program", m_line, m_module.m_text.size() - rest.size(), m_module.m_text.size());
            if (!line.empty() && !line.starts_with("//"))
                readLine(line);
        }
        if (m_open != nullptr || m_module.m_entry == nullptr)
            throw InputError("program-truncated",
                             fmt::format("ends at line {}, before its ENTRY computation is complete", m_line),
                             "Save the text of compiled.as_text() whole. A terminal or a notebook can cut it short.");
    }

private:
    void readLine(std::string_view line)
    {
        if (m_module.m_header.line == 0)
            readHeader(line);
        else if (m_open != nullptr && line.starts_with('}'))
            closeComputation();
        else if (m_open != nullptr)
            readInstruction(line);
        else if (line.ends_with('{'))
            openComputation(line);
        else if (line == "FileNames" || line == "FunctionNames" || line == "FileLocations" || line == "StackFrames")
            m_table = line;
        else if (const auto number = integerOf(takeUntil(line, ' ')); number && !m_table.empty())
            m_module.m_tables[m_table][*number] = trimmed(line);
        else
            throw invalidHlo(m_line, "this line is no part of a computation");
    }

    void readHeader(std::string_view line)
    {
        Instruction& header = m_module.m_header = {.name = moduleNameIn(line), .attributes = line, .line = m_line};
        if (header.name.empty())
            throw invalidHlo(m_line, "the text does not begin with \"HloModule\"");
        if (const Index replicas = integerOf(header.attribute("replica_count")).value_or(1); replicas != 1)
            throw InputError("program-unsupported",
                             fmt::format("runs on {} replicas, as a program of pmap does. Shardscope reads only "
                                         "programs with one replica",
                                         replicas),
                             "Write the function with jit or shard_map.");
        const std::string_view partitions = header.attribute("num_partitions");
        m_module.m_devices = partitions.empty() ? 1 : integerOf(partitions).value_or(0);
        if (m_module.m_devices < 1 || m_module.m_devices > limits::devices)
            throw invalidHlo(m_line, fmt::format("num_partitions is {:.40}, but it must be from 1 to {}", partitions,
                                                 numberText(limits::devices)));
        m_module.m_compiled = header.attribute("is_scheduled") == "true";
    }

    void openComputation(std::string_view line)
    {
        m_open = &m_module.m_computations.emplace_back();
        m_openName = takeUntil(line, ' ');
        if (m_openName == "ENTRY") {
            if (m_module.m_entry != nullptr)
                throw invalidHlo(m_line, "this is a second ENTRY computation");
            m_openName = takeUntil(line, ' ');
            m_module.m_entry = m_open;
            m_module.m_compiled = m_module.m_compiled || m_openName.find("_spmd") != nowhere;
        }
    }

    void closeComputation()
    {
        if (m_open->instructions.empty())
            throw invalidHlo(m_line, "a computation has no instructions");
        if (m_open->root == nullptr)
            m_open->root = m_open->instructions.back();
        m_computations[lastName(m_openName)] = std::exchange(m_open, nullptr);
        // Clearing would take as long as the largest computation did, each time.
        m_values = Values();
    }

    void readInstruction(std::string_view line)
    {
        Instruction& made = m_module.m_instructions.emplace_back();
        made.line = m_line;
        made.computation = m_open;
        if (line.starts_with("ROOT ")) {
            line.remove_prefix(5);
            m_open->root = &made;
        }
        made.name = lastName(takeUntil(line, '='));
        line = trimmed(line);
        made.type = takeUntil(line, ' ');
        const std::size_t open = line.find('(');
        const std::size_t length = open == nowhere ? 0 : findOutside(line.substr(open + 1), ')');
        if (open == nowhere || open + 1 + length == line.size() || made.name.empty())
            throw invalidHlo(m_line, "this is no complete instruction");
        made.opcode = trimmed(line.substr(0, open));
        made.arguments = line.substr(open + 1, length);
        made.attributes = line.substr(open + length + 2);
        if (made.opcode == "parameter")
            m_open->parameters[integerOf(made.arguments).value_or(-1)] = &made;
        else if (made.opcode != "constant")
            linkOperands(made);
        linkCallees(made);
        m_values[made.name] = &made;
        m_open->instructions.push_back(&made);
    }

    void linkOperands(Instruction& user)
    {
        for (std::string_view rest = user.arguments; !rest.empty();) {
            const std::string_view name = lastName(takeUntil(rest, ','));
            const auto found = m_values.find(name);
            if (found == m_values.end())
                throw invalidHlo(m_line, fmt::format("the operand \"{:.80}\" is not defined before it is used", name));
            user.operands.push_back(found->second);
            if (std::vector<const Instruction*>& users = found->second->users; users.empty() || users.back() != &user)
                users.push_back(&user);
        }
    }

    void linkCallees(Instruction& caller)
    {
        const bool isLoop = caller.opcode == "while";
        if (!isLoop && !caller.isCall() && caller.opcode != "conditional" && caller.opcode != "custom-call"
            && caller.operation() != "all-reduce")
            return;
        // A call has one of the first two, and looking further would read its long configuration.
        for (const std::string_view key : {"calls", "to_apply", "body", "condition", "true_computation",
                                           "false_computation", "branch_computations", "called_computations"}) {
            const std::string_view value = caller.isCall() && !caller.callees.empty() ? "" : caller.attribute(key);
            for (const auto name : splitOutsideBrackets(value.starts_with('{') ? insideBrackets(value) : value, ','))
                addCallee(caller, lastName(name));
        }
        if ((isLoop && (caller.callees.size() != 2 || caller.operands.size() != 1))
            || (caller.isCall() && caller.callees.size() != 1))
            throw invalidHlo(m_line, fmt::format("this {} does not say what it runs", caller.opcode));
    }

    void addCallee(Instruction& caller, std::string_view name)
    {
        const auto found = m_computations.find(name);
        if (found == m_computations.end())
            throw invalidHlo(m_line, fmt::format("the computation \"{:.80}\" is not defined before it is used", name));
        caller.callees.push_back(found->second);
        found->second->callers.push_back(&caller);
        m_open->depth = std::max(m_open->depth, found->second->depth + 1);
        if (m_open->depth > deepestCall)
            throw invalidHlo(m_line, fmt::format("computations are nested more than {} deep", deepestCall));
    }

    using Values = std::unordered_map<std::string_view, Instruction*>;

    Module& m_module;
    Index m_line = 0;
    std::string_view m_table;
    Computation* m_open = nullptr;
    std::string_view m_openName;
    Values m_values;
    std::unordered_map<std::string_view, Computation*> m_computations;
};

Module::Module(std::string text, const Progress& progress)
    : m_text(std::move(text))
{
    if (m_text.find('\n') == nowhere)
        std::ranges::replace(m_text, '\r', '\n');
    Reader(*this).read(progress);
}

std::vector<std::string> Module::sourceOf(const Instruction& instruction) const
{
    if (const std::string file = instruction.metadata("source_file"); !file.empty())
        return {file + ':' + instruction.metadata("source_line")};
    const auto row = [&](std::string_view table, Index number) {
        const auto rows = m_tables.find(table);
        return rows != m_tables.end() && rows->second.contains(number) ? rows->second.at(number) : std::string_view();
    };
    const auto field = [&](std::string_view table, Index number, std::string_view key) {
        return std::max<Index>(0, integerOf(valueIn(insideBrackets(row(table, number)), ' ', key)).value_or(0));
    };
    // The first frame has no parent. Some releases print 1 for that, and every other parent one too high.
    const Index excess = field("StackFrames", 1, "parent_frame_id");
    std::vector<std::string> lines;
    Index frame = integerOf(instruction.metadata("stack_frame_id")).value_or(0);
    while (!row("StackFrames", frame).empty() && lines.size() < mostFrames) {
        const Index location = field("StackFrames", frame, "file_location_id");
        lines.push_back(fmt::format("{}:{}",
                                    unquoted(row("FileNames", field("FileLocations", location, "file_name_id"))),
                                    field("FileLocations", location, "line")));
        frame = field("StackFrames", frame, "parent_frame_id") - excess;
    }
    return lines;
}

} // namespace shardscope::xla
