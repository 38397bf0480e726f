#pragma once

#include "core/base/json.h"

#include <functional>

namespace shardscope {

/// Writes compact JSON piece by piece, for documents that are too large to build as one value. It adds the commas.
class JsonWriter {
public:
    using Sink = std::function<void(std::string_view)>;

    /// Text goes to `sink` in large pieces. The last piece goes when the outermost value ends.
    explicit JsonWriter(Sink sink);

    JsonWriter& beginObject() { return begin('{', '}'); }
    JsonWriter& beginList() { return begin('[', ']'); }
    /// Ends the innermost object or list.
    JsonWriter& end();

    JsonWriter& key(std::string_view name);
    JsonWriter& value(const Json& value);
    /// Much quicker than value(), for answers with millions of numbers.
    JsonWriter& number(Index number);
    JsonWriter& numbers(std::span<const Index> numbers);
    /// Adds all members of `object` to the object that is open.
    JsonWriter& members(const Json& object);

    /// Adds a member that lists `jsonOf(item)` for each item.
    template <typename Items, typename JsonOf>
    JsonWriter& list(std::string_view name, Items&& items, const JsonOf& jsonOf)
    {
        key(name).beginList();
        for (const auto& item : items)
            value(jsonOf(item));
        return end();
    }

    /// After a failure halfway, leaves exactly the outermost object open, so that it can still be finished.
    /// If nothing has reached the sink yet, that object is a new, empty one.
    JsonWriter& recover();

private:
    JsonWriter& begin(char opening, char closing);
    JsonWriter& put(std::string_view text);

    Sink m_sink;
    std::string m_pending;
    /// The closing bracket of each open object or list, outermost first.
    std::string m_closers;
    /// The last character written. It tells whether a comma comes next.
    char m_last = '[';
    bool m_flushed = false;
};

} // namespace shardscope
