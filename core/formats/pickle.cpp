#include "core/formats/pickle.h"

#include "core/base/text.h"
#include "core/formats/weight_header.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>

namespace shardscope {
namespace {

/// An object's items begin with its class, its arguments and its state.
constexpr Index objectParts = 3;

InputError unexpectedValue(std::string_view expected)
{
    return damagedFile(fmt::format("has a pickle with another value where {} should be", expected));
}

} // namespace

class Pickle::Machine {
public:
    using Kind = PickleValue::Kind;
    using Handle = std::uint32_t;

    explicit Machine(Pickle& pickle)
        : m_pickle(pickle)
    {
        // Reserving spares the copies of growing. Pages that stay unused cost no memory.
        pickle.m_nodes.reserve(pickle.m_bytes.size() / 6);
        pickle.m_items.reserve(pickle.m_bytes.size() / 2);
        pickle.m_nodes.insert(pickle.m_nodes.end(), {{Kind::Other}, {Kind::Sequence}});
    }

    Handle run()
    {
        if (number(1) != 0x80)
            throw damagedFile("does not begin like a pickle");
        skip(1);
        for (auto code = number(1); code != '.'; code = number(1)) {
            if (!pushConstant(code) && !build(code))
                throw damagedFile(fmt::format("has the unknown pickle code {:#04x} at byte {}", code, m_at - 1));
            if (std::max({m_pickle.m_nodes.size(), m_pickle.m_items.size() / 4, m_stack.size(), m_marks.size(),
                          m_memo.size()})
                > limits::pickleObjects)
                throw InputError("limit-exceeded", fmt::format("has a pickle with more than {} objects",
                                                               numberText(limits::pickleObjects)));
        }
        return top();
    }

private:
    static constexpr Handle other = 0;
    static constexpr Handle emptyTuple = 2;

    /// Returns where the skipped bytes begin.
    std::uint32_t skip(std::uint64_t bytes)
    {
        if (bytes > m_pickle.m_bytes.size() - m_at)
            throw truncatedFile("its pickle", Total{m_at} + bytes, std::ssize(m_pickle.m_bytes));
        return static_cast<std::uint32_t>(std::exchange(m_at, m_at + bytes));
    }

    std::uint64_t number(std::size_t bytes)
    {
        std::uint64_t value = 0;
        std::memcpy(&value, m_pickle.m_bytes.data() + skip(bytes), bytes);
        return value;
    }

    void push(Node node)
    {
        m_stack.push_back(static_cast<Handle>(2 * m_pickle.m_nodes.size()));
        m_pickle.m_nodes.push_back(node);
    }

    void pushInteger(std::uint64_t bytes, bool isSigned)
    {
        if (bytes > 8)
            return pushOther(bytes);
        const std::uint64_t sign = isSigned && bytes > 0 ? std::uint64_t{1} << (8 * bytes - 1) : 0;
        const std::uint64_t value = (number(bytes) ^ sign) - sign;
        if (value < 1U << 31)
            m_stack.push_back(static_cast<Handle>(2 * value + 1));
        else
            push({Kind::Integer, 0, static_cast<std::uint32_t>(value), static_cast<std::uint32_t>(value >> 32)});
    }

    void pushText(std::uint64_t bytes) { push({Kind::Text, 0, skip(bytes), static_cast<std::uint32_t>(bytes)}); }

    void pushOther(std::uint64_t bytes)
    {
        skip(bytes);
        m_stack.push_back(other);
    }

    void pushLine()
    {
        pushText(m_pickle.m_bytes.find('\n', m_at) - m_at);
        skip(1);
    }

    /// The place on the stack of the last `count` values.
    std::size_t last(std::size_t count) const
    {
        if (m_stack.size() < count)
            throw damagedFile(fmt::format("has a pickle that lacks a value at byte {}", m_at - 1));
        return m_stack.size() - count;
    }

    Handle top() const { return m_stack[last(1)]; }

    std::size_t takeMark()
    {
        if (m_marks.empty() || m_marks.back() > m_stack.size())
            throw damagedFile(fmt::format("has a pickle that lacks a mark at byte {}", m_at - 1));
        const std::size_t mark = m_marks.back();
        m_marks.pop_back();
        return mark;
    }

    /// Replaces the stack from `first` on by one value with those items.
    void collect(Kind kind, std::size_t first)
    {
        std::vector<Handle>& items = m_pickle.m_items;
        const Node node{kind, 0, static_cast<std::uint32_t>(items.size()),
                        static_cast<std::uint32_t>(m_stack.size() - first)};
        items.insert(items.end(), m_stack.begin() + static_cast<Index>(first), m_stack.end());
        m_stack.resize(first);
        push(node);
    }

    /// The container below `first` on the stack.
    Node& below(std::size_t first)
    {
        const Handle handle = first == 0 ? other : m_stack[first - 1];
        if (handle % 2 == 1 || handle == emptyTuple || m_pickle.m_nodes[handle / 2].kind < Kind::Sequence)
            throw damagedFile(
                fmt::format("has a pickle that fills something else than a container at byte {}", m_at - 1));
        return m_pickle.m_nodes[handle / 2];
    }

    /// Moves the stack from `first` on into the container below it.
    void extend(std::size_t first)
    {
        Node& node = below(first);
        std::vector<Handle>& items = m_pickle.m_items;
        const std::size_t size = node.size + m_stack.size() - first;
        if (node.room == 0 || size > std::size_t{1} << node.room) {
            // Most containers are filled once. The others double their room.
            node.room = node.size == 0 ? 0 : static_cast<std::uint8_t>(std::bit_width(size));
            const auto begin = static_cast<std::uint32_t>(items.size());
            items.resize(begin + (node.room == 0 ? size : std::size_t{1} << node.room));
            std::copy_n(items.begin() + node.begin, node.size, items.begin() + begin);
            node.begin = begin;
        }
        std::copy(m_stack.begin() + static_cast<Index>(first), m_stack.end(), items.begin() + node.begin + node.size);
        node.size = static_cast<std::uint32_t>(size);
        m_stack.resize(first);
    }

    void remember(std::uint64_t place)
    {
        if (place > m_memo.size() + 1024)
            throw damagedFile(fmt::format("has a pickle that numbers its objects out of order at byte {}", m_at - 1));
        m_memo.resize(std::max<std::size_t>(m_memo.size(), place + 1));
        m_memo[place] = top();
    }

    void recall(std::uint64_t place)
    {
        if (place >= m_memo.size())
            throw damagedFile(fmt::format("has a pickle that refers to an unknown object at byte {}", m_at - 1));
        m_stack.push_back(m_memo[place]);
    }

    // The codes are those of Python's pickletools.
    // clang-format off
    bool pushConstant(std::uint64_t code)
    {
        switch (code) {
        case 'N': pushOther(0); break;                       // None
        case 0x88: case 0x89: m_stack.push_back(code == 0x88 ? 3 : 1); break; // True is 1, and False is 0
        case 'G': pushOther(8); break;                       // a float
        case 'K': pushInteger(1, false); break;
        case 'M': pushInteger(2, false); break;
        case 'J': pushInteger(4, true); break;
        case 0x8a: pushInteger(number(1), true); break;
        case 0x8b: pushInteger(number(4), true); break;
        case 0x8c: case 'C': case 'U': pushText(number(1)); break;
        case 'X': case 'B': case 'T': pushText(number(4)); break;
        case 0x8d: case 0x8e: case 0x96: pushText(number(8)); break;
        case ')': m_stack.push_back(emptyTuple); break;
        case ']': case 0x8f: push({Kind::Sequence}); break;
        case '}': push({Kind::Dictionary}); break;
        case 'h': recall(number(1)); break;
        case 'j': recall(number(4)); break;
        default: return false;
        }
        return true;
    }

    bool build(std::uint64_t code)
    {
        switch (code) {
        case 0x95: skip(8); break; // a frame
        case 'Q': last(1); break;  // a persistent reference
        case '(': m_marks.push_back(m_stack.size()); break;
        case '0': m_stack.resize(last(1)); break;
        case '1': m_stack.resize(takeMark()); break;
        case 0x94: remember(m_memo.size()); break;
        case 'q': remember(number(1)); break;
        case 'r': remember(number(4)); break;
        case 0x85: case 0x86: case 0x87: collect(Kind::Sequence, last(code - 0x84)); break;
        case 't': case 'l': case 0x91: collect(Kind::Sequence, takeMark()); break;
        case 'a': extend(last(1)); break;
        case 's': extend(last(2)); break;
        case 'e': case 'u': case 0x90: extend(takeMark()); break;
        case 'c': pushLine(); pushLine(); [[fallthrough]];
        case 0x93: collect(Kind::Global, last(2)); break;
        case 0x92: m_stack.resize(last(1)); [[fallthrough]]; // without its keyword arguments
        case 'R': case 0x81: m_stack.push_back(other); collect(Kind::Object, last(objectParts)); break;
        case 'b': setState(); break;
        default: return false;
        }
        return true;
    }
    // clang-format on

    void setState()
    {
        if (const Node& node = below(last(1)); node.kind == Kind::Object)
            m_pickle.m_items[node.begin + objectParts - 1] = top();
        m_stack.pop_back();
    }

    Pickle& m_pickle;
    std::size_t m_at = 0;
    std::vector<Handle> m_stack;
    std::vector<Handle> m_memo;
    std::vector<std::size_t> m_marks;
};

Pickle::Pickle(std::string bytes)
    : m_bytes(std::move(bytes))
{
    m_root = Machine(*this).run();
}

PickleValue::PickleValue(const Pickle& pickle, std::uint32_t handle)
    : m_pickle(&pickle)
    , m_handle(handle)
{
}

PickleValue::Kind PickleValue::kind() const
{
    return m_handle % 2 == 1 ? Kind::Integer : m_pickle->m_nodes[m_handle / 2].kind;
}

Index PickleValue::integer() const
{
    if (kind() != Kind::Integer)
        throw unexpectedValue("an integer");
    if (m_handle % 2 == 1)
        return m_handle / 2;
    const Pickle::Node& node = m_pickle->m_nodes[m_handle / 2];
    return static_cast<Index>(std::uint64_t{node.size} << 32 | node.begin);
}

std::string_view PickleValue::text() const
{
    if (kind() != Kind::Text)
        throw unexpectedValue("text");
    const Pickle::Node& node = m_pickle->m_nodes[m_handle / 2];
    return std::string_view(m_pickle->m_bytes).substr(node.begin, node.size);
}

Shape PickleValue::integers(Index most) const
{
    const PickleValue list = kind() == Kind::Object ? arguments()[0] : *this;
    if (list.kind() != Kind::Sequence || list.size() > most)
        throw unexpectedValue(fmt::format("a list of at most {} integers", numberText(most)));
    Shape numbers(list.size());
    for (Index index = 0; index < list.size(); ++index)
        numbers[index] = list[index].integer();
    return numbers;
}

Index PickleValue::size() const
{
    if (kind() < Kind::Sequence)
        throw unexpectedValue("a list or a dictionary");
    return m_pickle->m_nodes[m_handle / 2].size - (kind() == Kind::Object ? objectParts : 0);
}

PickleValue PickleValue::operator[](Index index) const
{
    if (index >= size())
        throw unexpectedValue(fmt::format("a list of at least {}", countText(index + 1, "item")));
    return part(kind(), index + (kind() == Kind::Object ? objectParts : 0));
}

PickleValue PickleValue::part(Kind expected, Index place) const
{
    if (kind() != expected)
        throw unexpectedValue("an object");
    return {*m_pickle, m_pickle->m_items[m_pickle->m_nodes[m_handle / 2].begin + place]};
}

std::string_view PickleValue::name() const
{
    const PickleValue global = kind() == Kind::Object ? part(Kind::Object, 0) : *this;
    return global.kind() == Kind::Global ? global[1].text() : std::string_view();
}

PickleValue PickleValue::arguments() const
{
    return part(Kind::Object, 1);
}

PickleValue PickleValue::state() const
{
    return part(Kind::Object, 2);
}

std::optional<PickleValue> PickleValue::find(std::string_view field) const
{
    // One huge dictionary could be the state of a million objects.
    constexpr Index mostFields = 64;
    const PickleValue own = kind() == Kind::Object ? state() : *this;
    // A class with slots has a pair of dictionaries.
    const bool paired = own.kind() == Kind::Sequence && own.size() == 2;
    for (const PickleValue& fields : {paired ? own[0] : own, paired ? own[1] : PickleValue(*m_pickle, 0)}) {
        const Index end = fields.kind() == Kind::Dictionary ? std::min(fields.size(), 2 * mostFields) : 0;
        for (Index at = 0; at + 1 < end; at += 2) {
            if (const PickleValue key = fields[at]; key.kind() == Kind::Text && key.text() == field)
                return fields[at + 1];
        }
    }
    return std::nullopt;
}

PickleValue PickleValue::at(std::string_view field) const
{
    if (const std::optional<PickleValue> value = find(field))
        return *value;
    throw unexpectedValue(fmt::format("an object with the field {}", field));
}

} // namespace shardscope
