#include "ui/document/jobs.h"

#include "core/base/system.h"
#include "ui/text.h"

#include <QCoreApplication>
#include <QDeadlineTimer>
#include <QThread>

namespace shardscope {

Jobs::Jobs()
{
    // A job that is slow to notice its stop must not hold up the one that replaces it.
    m_pool.setMaxThreadCount(8);
    // The GUI thread must never wait for the allocator's lock.
    mergeFreedBlocksAtOnce();
}

Jobs::~Jobs()
{
    for (auto& [lane, job] : m_lanes)
        job.stop.request_stop();
    m_pool.waitForDone();
}

void Jobs::start(Key key, std::function<void(const Progress&)> work, Job job)
{
    const bool wasBusy = busy();
    const std::stop_token stop = job.stop.get_token();
    std::exchange(m_lanes[key], std::move(job)).stop.request_stop();
    m_pool.start([this, key, stop, work = std::move(work)] {
        constexpr int reportEvery = 100;
        QDeadlineTimer quiet(reportEvery);
        const auto listener = [&](std::string_view what, double fraction) {
            if (!quiet.hasExpired())
                return;
            quiet.setRemainingTime(reportEvery);
            QMetaObject::invokeMethod(this, [this, text = shown(what), fraction] { emit progressed(text, fraction); });
        };
        std::optional<Finding> error;
        try {
            if (!stop.stop_requested())
                work({listener, stop});
        } catch (const std::exception& exception) {
            error = findingOf(exception);
        }
        QMetaObject::invokeMethod(this, [this, key, stop, error] { finish(key, stop, error); });
    });
    if (!wasBusy)
        emit busyChanged(true);
}

void Jobs::finish(Key key, const std::stop_token& stop, const std::optional<Finding>& error)
{
    if (stop.stop_requested())
        return;
    const Job job = std::move(m_lanes.extract(key).mapped());
    if (job.receiver && error && job.failure)
        job.failure(*error);
    else if (job.receiver && error)
        emit failed(*error);
    else if (job.receiver)
        job.done();
    if (!busy())
        emit busyChanged(false);
}

void Jobs::drop(Lane lane, QObject* receiver)
{
    if (const auto job = m_lanes.extract(keyOf(lane, receiver))) {
        job.mapped().stop.request_stop();
        emit busyChanged(busy());
    }
}

void Jobs::cancelAll()
{
    for (auto& [lane, job] : std::exchange(m_lanes, {})) {
        job.stop.request_stop();
        if (job.receiver && job.failure)
            job.failure({.code = "cancelled", .severity = Severity::Note, .message = "the work was cancelled"});
    }
    emit busyChanged(busy());
}

void Jobs::wait()
{
    while (busy())
        QCoreApplication::processEvents(QEventLoop::WaitForMoreEvents | QEventLoop::ExcludeUserInputEvents);
}

void releaseInBackground(std::shared_ptr<const void> reference)
{
    if (QThreadPool* pool = QThreadPool::globalInstance())
        pool->start([reference = std::move(reference)]() mutable { reference.reset(); });
}

void onGuiThread(const std::function<void()>& work)
{
    QObject* application = QCoreApplication::instance();
    QMetaObject::invokeMethod(application, work,
                              QThread::currentThread() == application->thread() ? Qt::DirectConnection
                                                                                : Qt::BlockingQueuedConnection);
}

} // namespace shardscope
