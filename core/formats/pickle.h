#pragma once

// A pickle is a program for a stack machine. Each instruction is one byte, followed by its argument:
//
//   0x80 N   the protocol, from 2 on
//   ...      instructions that push values, build containers, name a class, or call it
//   '.'      the end. The value on top of the stack is the result
//
// Nothing is imported or called here. A call is kept as data: the class, its arguments and its state.

#include "core/base/sizes.h"

#include <optional>
#include <string>

namespace shardscope {

namespace limits {
inline constexpr Index pickleBytes = Index{1} << 30;
inline constexpr Index pickleObjects = Index{1} << 27;
} // namespace limits

class Pickle;

/// One value of a pickle, which must outlive it. Asking a value for what it does not have throws InputError.
/// Values can contain themselves, so whoever walks them must stop at a limit.
class PickleValue {
public:
    /// A sequence is a tuple, a list or a set. An object is a call that was never made.
    enum class Kind : std::uint8_t { Other, Integer, Text, Sequence, Dictionary, Global, Object };

    Kind kind() const;
    Index integer() const;
    std::string_view text() const;
    /// A list of at most `most` integers, or a torch.Size.
    Shape integers(Index most = limits::tensorRank) const;

    /// The items of a sequence. A dictionary or an OrderedDict has its keys and values in turn.
    Index size() const;
    PickleValue operator[](Index index) const;

    /// The name of a global or of an object's class, without its module. Empty for other values.
    std::string_view name() const;
    PickleValue arguments() const;
    PickleValue state() const;
    /// A field of an object, or of a dictionary of fields.
    std::optional<PickleValue> find(std::string_view field) const;
    PickleValue at(std::string_view field) const;

    /// Compares identities, as Python's `is` does.
    auto operator<=>(const PickleValue&) const = default;

private:
    friend class Pickle;
    PickleValue(const Pickle& pickle, std::uint32_t handle);
    PickleValue part(Kind expected, Index place) const;

    const Pickle* m_pickle;
    std::uint32_t m_handle;
};

/// A Python pickle of protocol 2 to 5, read as data. Nothing that it names is imported or called. A persistent
/// reference is replaced by its identifier.
class Pickle {
public:
    /// Throws InputError.
    explicit Pickle(std::string bytes);
    Pickle(const Pickle&) = delete;
    Pickle& operator=(const Pickle&) = delete;

    PickleValue root() const { return {*this, m_root}; }

private:
    friend class PickleValue;
    class Machine;

    /// A million chunks make some twenty million of these, so they are small. Text lies in m_bytes, and items in
    /// m_items. An integer has its two halves in place of `begin` and `size`.
    struct Node {
        PickleValue::Kind kind = PickleValue::Kind::Other;
        /// If it is not 0, there is room for 2 to this power items.
        std::uint8_t room = 0;
        std::uint32_t begin = 0;
        std::uint32_t size = 0;
    };

    std::string m_bytes;
    std::vector<Node> m_nodes;
    /// Handles. An even one is twice the place of a node. An odd one is twice a small integer, plus 1.
    std::vector<std::uint32_t> m_items;
    std::uint32_t m_root = 0;
};

} // namespace shardscope
