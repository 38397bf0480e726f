#include "ui/document/file_watch.h"
#include <algorithm>
#include <chrono>

namespace shardscope {

FileWatch::FileWatch()
    : m_thread([this](const std::stop_token& stop) { run(stop); })
{
}

void FileWatch::watch(Stamps stamps)
{
    const std::scoped_lock lock(m_mutex);
    m_stamps = std::make_shared<const Stamps>(std::move(stamps));
}

void FileWatch::run(const std::stop_token& stop)
{
    using Clock = std::chrono::steady_clock;
    Stamps before;
    std::unique_lock lock(m_mutex);
    while (!stop.stop_requested()) {
        const std::shared_ptr<const Stamps> known = m_stamps;
        lock.unlock();
        const auto start = Clock::now();
        Stamps now = *known;
        for (auto& [path, stamp] : now)
            stamp = stop.stop_requested() ? stamp : stampOf(path);
        lock.lock();
        if (known == m_stamps && now != *known && now == before) {
            m_stamps = std::make_shared<const Stamps>(now);
            QMetaObject::invokeMethod(this, &FileWatch::changed, Qt::QueuedConnection);
        }
        before = std::move(now);
        // On a slow disk, looking takes at most a fiftieth of the time.
        m_pause.wait_for(lock, stop,
                         std::max<Clock::duration>(std::chrono::milliseconds(300), 50 * (Clock::now() - start)),
                         [] { return false; });
    }
}

} // namespace shardscope
