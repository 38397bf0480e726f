#include "ui/widgets/modal_work.h"

#include "ui/text.h"

#include <QCoreApplication>
#include <QElapsedTimer>
#include <QProgressDialog>
#include <QTimer>

#include "ui/widgets/labels.h"
#include <QProgressBar>
#include <future>
#include <mutex>

namespace shardscope {

void runModally(QWidget* window, const std::function<void(const Progress&)>& work)
{
    constexpr int patience = 300;
    constexpr int steps = 1000;
    std::stop_source stop;
    std::mutex reporting;
    std::pair<std::string, double> latest("Working", 0);
    const auto listener = [&](std::string_view what, double fraction) {
        const std::scoped_lock lock(reporting);
        latest = {std::string(what), fraction};
    };
    QProgressDialog dialog({}, "Cancel", 0, 0, window);
    dialog.setWindowModality(Qt::WindowModal);
    dialog.setAutoReset(false);
    dialog.setMinimumWidth(420);
    dialog.findChild<QProgressBar*>()->setTextVisible(false);
    dialog.setLabel(plainLabel({}, Font::Label));
    QObject::connect(&dialog, &QProgressDialog::canceled, [&] { stop.request_stop(); });

    QTimer poll;
    poll.start(20);
    QElapsedTimer clock;
    clock.start();
    auto result = std::async(std::launch::async, work, Progress{listener, stop.get_token()});
    while (result.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
        // Without the dialog in front, input would reach the window.
        QCoreApplication::processEvents(dialog.isVisible()
                                            ? QEventLoop::WaitForMoreEvents
                                            : QEventLoop::WaitForMoreEvents | QEventLoop::ExcludeUserInputEvents);
        if (!clock.hasExpired(patience) || stop.stop_requested())
            continue;
        const auto [what, fraction] = [&] {
            const std::scoped_lock lock(reporting);
            return latest;
        }();
        if (dialog.labelText() != shown(what))
            dialog.setLabelText(shown(what));
        dialog.setMaximum(fraction > 0 ? steps : 0);
        dialog.setValue(qRound(steps * fraction));
        dialog.show();
    }
    result.get();
}

} // namespace shardscope
