#include "core/base/workers.h"

#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <thread>

namespace shardscope {

std::string transferText(std::string_view verb, Total done, Total total, double seconds)
{
    std::string text = fmt::format("{} {} of {}", verb, bytesText(done), bytesText(std::max(done, total)));
    if (done == 0 || seconds < 0.2)
        return text;
    const double speed = static_cast<double>(done) / seconds;
    const double left = std::ceil(static_cast<double>(std::max<Total>(0, total - done)) / speed);
    return fmt::format("{}, {}/s, {:.0f} {} left", text, bytesText(static_cast<Total>(speed)),
                       left < 120 ? left : left / 60, left < 120 ? "s" : "min");
}

ByteMeter::ByteMeter(const Progress& progress, std::string verb, Total total)
    : m_progress(progress)
    , m_verb(std::move(verb))
    , m_total(total)
{
}

void ByteMeter::add(Index bytes)
{
    const std::scoped_lock lock(m_mutex);
    m_done += bytes;
    if (m_failure || m_progress.stop.stop_requested())
        throw Cancelled();
    const Clock::time_point now = Clock::now();
    if (now < m_nextReport)
        return;
    m_nextReport = now + std::chrono::milliseconds(50);
    m_progress.report(transferText(m_verb, m_done, m_total, std::chrono::duration<double>(now - m_start).count()),
                      static_cast<double>(std::min(m_done, m_total)), static_cast<double>(m_total));
}

void ByteMeter::runOnWorkers(const std::function<void()>& work, Index most)
{
    const auto guarded = [&] {
        try {
            work();
        } catch (...) {
            const std::scoped_lock lock(m_mutex);
            m_failure = m_failure ? m_failure : std::current_exception();
        }
    };
    {
        // Even on one core, a second thread reads while the first waits for the disk.
        std::vector<std::jthread> others(std::clamp<Index>(std::thread::hardware_concurrency(), 2, most) - 1);
        for (std::jthread& thread : others)
            thread = std::jthread(guarded);
        guarded();
    }
    if (m_failure)
        std::rethrow_exception(m_failure);
}

} // namespace shardscope
