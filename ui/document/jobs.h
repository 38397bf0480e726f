#pragma once

#include "core/base/finding.h"
#include "core/base/progress.h"

#include <QObject>
#include <QPointer>
#include <QThreadPool>

#include <map>
#include <memory>

namespace shardscope {

/// Runs work off the GUI thread. In each lane the newest request wins: it stops the one before and drops its result.
class Jobs : public QObject {
    Q_OBJECT

public:
    /// What is to happen on the GUI thread once the work is done.
    using Outcome = std::function<void()>;
    /// It must hold copies of what it needs, and touch no widget and no document.
    using Work = std::function<Outcome(const Progress&)>;
    using Failure = std::function<void(const Finding&)>;

    Jobs();
    ~Jobs() override;

    /// Nothing is delivered once `receiver` is gone. Without `failure`, an error is announced by failed().
    void run(const QString& lane, QObject* receiver, Work work, Failure failure = {});
    /// Drops the lane's job without a word.
    void drop(const QString& lane);
    /// Each job's failure is told that the user cancelled it.
    void cancelAll();

    bool busy() const { return !m_lanes.empty(); }
    bool busy(const QString& lane) const { return m_lanes.contains(lane); }
    /// Handles events until all jobs, and those they start, are done.
    void wait();

signals:
    void busyChanged(bool busy);
    void progressed(const QString& what, double fraction);
    void failed(const shardscope::Finding& finding);

private:
    struct Job {
        std::stop_source stop;
        QPointer<QObject> receiver;
        Failure failure;
    };

    void finish(const QString& lane, const std::stop_token& stop, const Outcome& outcome,
                const std::optional<Finding>& error);

    std::map<QString, Job> m_lanes;
    QThreadPool m_pool;
};

/// Drops the reference on another thread.
void releaseInBackground(std::shared_ptr<const void> reference);

/// Shares what may be too large to free on the GUI thread: a million parameters take half a second.
template <typename Value>
std::shared_ptr<const Value> freedInBackground(std::shared_ptr<const Value> value)
{
    if (!value)
        return nullptr;
    const Value* address = value.get();
    return {address, [owner = std::move(value)](const Value*) mutable { releaseInBackground(std::move(owner)); }};
}

template <typename Value, typename... Arguments>
std::shared_ptr<const Value> makeLarge(Arguments&&... arguments)
{
    return freedInBackground(std::make_shared<const Value>(std::forward<Arguments>(arguments)...));
}

/// Runs `work` on the GUI thread and waits for it. That thread must not be waiting for this one.
void onGuiThread(const std::function<void()>& work);

} // namespace shardscope
