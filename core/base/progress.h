#pragma once

#include <exception>
#include <functional>
#include <stop_token>
#include <string_view>

namespace shardscope {

class Cancelled : public std::exception {
public:
    const char* what() const noexcept override { return "cancelled"; }
};

/// How long work reports to its caller, and how the caller stops it. A default one does neither.
struct Progress {
    std::function<void(std::string_view what, double fraction)> listener;
    std::stop_token stop;

    /// Throws Cancelled once a stop is requested. Call it every few milliseconds; listeners thin the reports out.
    void report(std::string_view what, double done, double total) const
    {
        if (stop.stop_requested())
            throw Cancelled();
        if (listener)
            listener(what, total > 0 ? done / total : 0);
    }
};

} // namespace shardscope
