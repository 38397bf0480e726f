#include "tests/support/support.h"

#include <QProcess>

#include <sstream>

namespace shardscope::test {

Path sourcePath(std::string_view relative)
{
    return Path(SHARDSCOPE_SOURCE_DIR) / relative;
}

Path dataPath(std::string_view relative)
{
    return sourcePath("tests/data") / relative;
}

Path sharedPath(std::string_view relative)
{
    return sourcePath("../shared") / relative;
}

std::string readText(const Path& path)
{
    const InputFile file(path);
    return file.read(0, file.size());
}

std::vector<Json> readJsonLines(const Path& path)
{
    std::istringstream text(readText(path));
    std::vector<Json> lines;
    for (std::string line; std::getline(text, line);)
        lines.push_back(parseJson(line));
    return lines;
}

Path Scratch::path(std::string_view relative) const
{
    const Path root = m_folder.path().toStdString();
    return relative.empty() ? root : root / relative;
}

Path Scratch::write(std::string_view relative, std::string_view bytes) const
{
    Path file = path(relative);
    std::filesystem::create_directories(file.parent_path());
    writeFile(file, bytes);
    return file;
}

Finding errorOf(const std::function<void()>& action)
{
    try {
        action();
    } catch (const InputError& error) {
        return error.finding;
    }
    return {.code = "no error"};
}

Run runProgram(const std::vector<std::string>& arguments, const Path& workingFolder)
{
    QStringList words;
    for (const std::string& argument : arguments)
        words << QString::fromStdString(argument);
    QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
    for (const char* name : {"DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"})
        environment.remove(name);
    QProcess process;
    process.setProcessEnvironment(environment);
    process.setWorkingDirectory(QString::fromStdString(workingFolder.string()));
    process.start(SHARDSCOPE_PROGRAM, words);
    const bool exited = process.waitForFinished(300'000) && process.exitStatus() == QProcess::NormalExit;
    return {exited ? process.exitCode() : -1, process.readAllStandardOutput().toStdString(),
            process.readAllStandardError().toStdString()};
}

} // namespace shardscope::test
