#include "core/base/scratch.h"
#include "core/base/system.h"

#include <array>
#include <atomic>
#include <csignal>
#include <fcntl.h>
#include <mutex>
#include <set>
#include <thread>
#include <unistd.h>

namespace shardscope {
namespace {

/// A signal handler may do almost nothing, so it wakes a thread that does the removing.
class ScratchRegistry {
public:
    /// It is never destroyed, because its thread runs until the program ends.
    static ScratchRegistry& instance()
    {
        static auto* registry = new ScratchRegistry;
        return *registry;
    }

    std::mutex mutex;
    std::set<const Path*> paths;

private:
    ScratchRegistry()
    {
        if (::pipe(s_wakeUp.data()) != 0)
            throw std::system_error(errno, std::generic_category(), "signals cannot be watched");
        for (const int end : s_wakeUp)
            ::fcntl(end, F_SETFD, FD_CLOEXEC);
        std::thread([this] { removeOnSignal(); }).detach();
        struct sigaction action{};
        action.sa_flags = SA_RESTART;
        action.sa_handler = [](int signal) {
            s_signal = signal;
            [[maybe_unused]] const auto written = ::write(s_wakeUp[1], "!", 1);
        };
        // Writing past the limit of `ulimit -f` then fails as on a full disk.
        std::signal(SIGXFSZ, SIG_IGN);
        for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXCPU, SIGUSR1, SIGUSR2}) {
            // A signal that is ignored, as under nohup, stays ignored.
            if (struct sigaction old{}; ::sigaction(signal, nullptr, &old) == 0 && old.sa_handler != SIG_IGN)
                ::sigaction(signal, &action, nullptr);
        }
    }

    void removeOnSignal()
    {
        char token = 0;
        untilUninterrupted([&] { return ::read(s_wakeUp[0], &token, 1); });
        // Other threads wait for this lock before they begin or end a file.
        const std::scoped_lock lock(mutex);
        std::error_code ignored;
        for (const Path* path : paths) {
            // Under another name, no thread can add a file to the folder, or publish what is left of it.
            const Path removed = Path(*path) += "-removed";
            std::filesystem::rename(*path, removed, ignored);
            std::filesystem::remove_all(removed, ignored);
        }
        std::signal(s_signal, SIG_DFL);
        std::raise(s_signal);
    }

    static inline std::array<int, 2> s_wakeUp;
    static inline std::atomic<int> s_signal;
};

} // namespace

ScratchPath::ScratchPath(Path path)
    : m_path(std::move(path))
{
    ScratchRegistry& registry = ScratchRegistry::instance();
    const std::scoped_lock lock(registry.mutex);
    registry.paths.insert(&m_path);
}

ScratchPath::~ScratchPath()
{
    ScratchRegistry& registry = ScratchRegistry::instance();
    const std::scoped_lock lock(registry.mutex);
    std::error_code ignored;
    std::filesystem::remove_all(m_path, ignored);
    registry.paths.erase(&m_path);
}

} // namespace shardscope
