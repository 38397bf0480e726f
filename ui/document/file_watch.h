#pragma once

#include "core/base/files.h"
#include <QObject>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace shardscope {

/// Tells when files or folders are written, replaced or removed. It looks at them again and again on a thread of its
/// own, because a cluster's network disks send no notice of changes.
class FileWatch : public QObject {
    Q_OBJECT

public:
    /// Paths, each with the stamp that it had when it was read.
    using Stamps = std::vector<std::pair<Path, FileStamp>>;

    FileWatch();

    /// Replaces what is watched.
    void watch(Stamps stamps);

signals:
    /// A job rewrites its files one after another, so this comes only once they have stopped changing.
    void changed();

private:
    void run(const std::stop_token& stop);

    std::mutex m_mutex;
    std::condition_variable_any m_pause;
    std::shared_ptr<const Stamps> m_stamps = std::make_shared<Stamps>();
    std::jthread m_thread;
};

} // namespace shardscope
