#include "core/frameworks/torch_entries.h"

#include "core/base/text.h"
#include "core/frameworks/block_checkpoint.h"
#include "core/model/names.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardscope::pytorch {
namespace {

using ValueKind = PickleValue::Kind;

bool isArray(PickleValue value, std::string_view name)
{
    const std::string_view maker = value.kind() == ValueKind::Object ? value.name() : "";
    // The states of random generators are NumPy arrays.
    const bool ofNumPy = (maker == "_reconstruct" || maker == "_frombuffer") && !isKnownState(name);
    return ofNumPy || maker.starts_with("_rebuild") || maker == "ShardedTensor";
}

std::string joinedName(const std::string& outer, const std::string& key)
{
    return outer.empty() ? key : outer + '.' + key;
}

class EntryFinder {
public:
    /// `depth` counts dictionaries. Values may contain themselves, and are then passed over.
    void add(const std::string& name, PickleValue value, Index depth)
    {
        // Shared containers could make a small file list entries without end.
        m_nameBytes += std::ssize(name) + 64;
        if (depth > limits::nestedKeys || std::ssize(m_open) > 8 * limits::nestedKeys
            || m_nameBytes > 128 * limits::entries)
            throw InputError("limit-exceeded", fmt::format("has more than {} entries, or nests them more than {} deep",
                                                           numberText(limits::entries), limits::nestedKeys));
        if (isArray(value, name)) {
            entries.tensors.emplace_back(name, value);
            return;
        }
        const std::size_t tensors = entries.tensors.size();
        const std::size_t others = entries.others.size();
        if (mayHoldArrays(value) && std::ranges::count(m_open, value) == 0) {
            m_open.push_back(value);
            addMembers(name, value, depth);
            m_open.pop_back();
        }
        // A dictionary lists its keys. Anything else without tensors is one entry.
        if (entries.tensors.size() == tensors && !isDictionary(value)) {
            entries.others.resize(others);
            entries.others.push_back(name);
        }
    }

    SavedEntries entries;

private:
    static bool mayHoldArrays(PickleValue value)
    {
        return value.kind() >= ValueKind::Sequence && value.kind() != ValueKind::Global;
    }

    void addMembers(const std::string& name, PickleValue value, Index depth)
    {
        const bool keyed = isDictionary(value);
        for (Index at = keyed ? 1 : 0; at < value.size(); at += keyed ? 2 : 1) {
            if (keyed)
                add(joinedName(name, keyText(value[at - 1], at / 2)), value[at], depth + 1);
            else if (mayHoldArrays(value[at]))
                add(joinedName(name, std::to_string(at)), value[at], depth);
            else
                ++m_nameBytes;
        }
        if (value.kind() != ValueKind::Object)
            return;
        // A named tuple has its members in its arguments, and most other objects have them in their state.
        for (const PickleValue part : {value.arguments(), value.state()}) {
            const std::size_t tensors = entries.tensors.size();
            const std::size_t others = entries.others.size();
            add(name, part, depth - 1);
            if (entries.tensors.size() == tensors || !mayHoldArrays(part))
                entries.others.resize(others);
        }
    }

    static std::string keyText(PickleValue key, Index place)
    {
        if (key.kind() == ValueKind::Text)
            return std::string(key.text());
        return std::to_string(key.kind() == ValueKind::Integer ? key.integer() : place);
    }

    std::vector<PickleValue> m_open;
    Index m_nameBytes = 0;
};

} // namespace

bool isDictionary(PickleValue value)
{
    if (value.kind() != ValueKind::Object)
        return value.kind() == ValueKind::Dictionary;
    // The items of any other class are keys and values if a text comes first.
    return value.name() == "OrderedDict" || value.name() == "defaultdict"
           || (value.size() > 0 && value.size() % 2 == 0 && value[0].kind() == ValueKind::Text
               && value.name() != "deque");
}

SavedEntries entriesIn(PickleValue root, const std::string& name)
{
    EntryFinder finder;
    finder.add(name, root, -1);
    return std::move(finder.entries);
}

} // namespace shardscope::pytorch
