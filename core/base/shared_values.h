#pragma once

#include <memory>
#include <set>

namespace shardscope {

/// Hands out one object for all equal values. That saves memory, and later work can compare and cache by address.
template <typename Value>
class SharedValues {
public:
    std::shared_ptr<const Value> share(Value value)
    {
        if (const auto known = m_known.find(value); known != m_known.end())
            return *known;
        return *m_known.insert(std::make_shared<const Value>(std::move(value))).first;
    }

private:
    struct ByValue {
        using is_transparent = void; // NOLINT(readability-identifier-naming): std::set asks for this name

        static const Value* addressOf(const Value& value) { return &value; }
        static const Value* addressOf(const std::shared_ptr<const Value>& shared) { return shared.get(); }
        bool operator()(const auto& left, const auto& right) const { return *addressOf(left) < *addressOf(right); }
    };

    std::set<std::shared_ptr<const Value>, ByValue> m_known;
};

} // namespace shardscope
