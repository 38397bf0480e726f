#pragma once

#include "core/base/finding.h"
#include "core/base/progress.h"

#include <QObject>
#include <QPointer>
#include <QThreadPool>

#include <map>
#include <memory>

namespace shardscope {

/// What a job is for. A lane has one job at a time.
enum class Lane {
    Open,
    ReloadScene,
    Check,
    Fold,
    Overview,
    Files,
    StoredTensor,
    Layout,
    Diagnosis,
    Translations,
    Values,
    Plan,
    Planners,
    Product,
    CheapestProduct,
    Training,
    WhatFits,
    Diff,
    Needs,
    ConvertPlan,
    Graph,
    Outline,
    Search,
    Operands,
    GraphFacts,
    Collectives,
    Strategies,
    Own, ///< each receiver has this lane for itself
};

/// Runs work off the GUI thread. In each lane the newest request wins: it stops the one before and drops its result.
class Jobs : public QObject {
    Q_OBJECT

public:
    using Failure = std::function<void(const Finding&)>;

    Jobs();
    ~Jobs() override;

    /// `work` takes a Progress and returns a value. It must hold copies of what it needs, and touch no widget and no
    /// document. `done` then gets that value on the GUI thread.
    /// Nothing is delivered once `receiver` is gone. Without `failure`, an error is announced by failed().
    template <typename Work, typename Done>
    void run(Lane lane, QObject* receiver, Work work, Done done, const Failure& failure = {})
    {
        using Value = std::invoke_result_t<Work&, const Progress&>;
        const auto value = std::make_shared<std::optional<Value>>();
        start(keyOf(lane, receiver),
              [value, work = std::move(work)](const Progress& progress) { value->emplace(work(progress)); },
              {.receiver = receiver,
               .done = [value, done = std::move(done)] { done(std::move(**value)); },
               .failure = failure});
    }

    /// Drops the lane's job without a word. Only Lane::Own needs the receiver.
    void drop(Lane lane, QObject* receiver = nullptr);
    /// Each job's failure is told that the user cancelled it.
    void cancelAll();

    bool busy() const { return !m_lanes.empty(); }
    bool busy(Lane lane) const { return m_lanes.contains(keyOf(lane, nullptr)); }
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
        std::function<void()> done;
        Failure failure;
    };
    using Key = std::pair<Lane, QObject*>;

    static Key keyOf(Lane lane, QObject* receiver) { return {lane, lane == Lane::Own ? receiver : nullptr}; }
    void start(Key key, std::function<void(const Progress&)> work, Job job);
    void finish(Key key, const std::stop_token& stop, const std::optional<Finding>& error);

    std::map<Key, Job> m_lanes;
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
