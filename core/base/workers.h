#pragma once

#include "core/base/progress.h"
#include "core/base/sizes.h"

#include <chrono>
#include <mutex>
#include <string>

namespace shardscope {

/// More threads than this do not make one disk faster, and each has buffers of its own.
inline constexpr Index mostWorkers = 4;

/// Reports work on bytes with its speed and the time left. Several threads may share one meter.
class ByteMeter {
public:
    /// `verb` is such as "Writing".
    ByteMeter(const Progress& progress, std::string verb, Total total);

    /// Throws Cancelled once the work should stop.
    void add(Index bytes);
    Total done() const { return m_done; }

    /// Runs `work` on several threads at once, and waits for them all. The first exception stops the other threads at
    /// their next add(), and is thrown from here.
    void runOnWorkers(const std::function<void()>& work, Index most = mostWorkers);

private:
    using Clock = std::chrono::steady_clock;

    const Progress& m_progress;
    std::string m_verb;
    Total m_total;
    Total m_done = 0;
    Clock::time_point m_start = Clock::now();
    Clock::time_point m_nextReport;
    std::mutex m_mutex;
    std::exception_ptr m_failure;
};

/// "Writing 1 GiB of 3 GiB, 512 MiB/s, 4 s left"
std::string transferText(std::string_view verb, Total done, Total total, double seconds);

} // namespace shardscope
