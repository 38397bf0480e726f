#include "tests/support/shell.h"

#include <QProcess>

namespace shardscope::test {

Run runShell(const std::string& script, const Path& workingFolder)
{
    const QString prologue = "unset DISPLAY WAYLAND_DISPLAY QT_QPA_PLATFORM; PATH=${0%/*}:$PATH\n";
    QProcess process;
    process.setWorkingDirectory(QString::fromStdString(workingFolder.string()));
    process.start("bash", {"-c", prologue + QString::fromStdString(script), SHARDSCOPE_PROGRAM});
    const bool exited = process.waitForFinished(300'000) && process.exitStatus() == QProcess::NormalExit;
    return {exited ? process.exitCode() : -1, process.readAllStandardOutput().toStdString(),
            process.readAllStandardError().toStdString()};
}

} // namespace shardscope::test
