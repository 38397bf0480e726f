#pragma once

#include <exception>
#include <functional>
#include <ranges>
#include <stop_token>
#include <string_view>

namespace shardscope {

class Cancelled : public std::exception {
public:
    const char* what() const noexcept override { return "cancelled"; }
};

/// Lets slow work report to its caller, and lets the caller stop the work. A default Progress does neither.
struct Progress {
    std::function<void(std::string_view what, double fraction)> listener;
    std::stop_token stop;

    /// Throws Cancelled once a stop is requested. Call it every few milliseconds; the listener drops surplus reports.
    void report(std::string_view what, double done, double total) const
    {
        if (stop.stop_requested())
            throw Cancelled();
        if (listener)
            listener(what, total > 0 ? done / total : 0);
    }

    /// For a loop with very short turns. It reports only every 256th turn.
    void step(std::string_view what, std::size_t turn, std::size_t done, std::size_t total) const
    {
        if (turn % 256 == 0)
            report(what, static_cast<double>(done), static_cast<double>(total));
    }

    /// The items of a vector, for a range-for that reports as it goes.
    template <typename Items>
    auto over(std::string_view what, Items& items) const
    {
        return std::views::transform(items, [this, what, &items](auto& item) -> auto& {
            const auto done = static_cast<std::size_t>(&item - items.data());
            step(what, done, done, items.size());
            return item;
        });
    }
};

} // namespace shardscope
