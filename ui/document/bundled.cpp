#include "ui/document/bundled.h"

#include "ui/text.h"

#include <QDirIterator>
#include <QTemporaryDir>

namespace shardscope {
namespace {

const QDir& unpacked()
{
    static const QTemporaryDir folder(QDir::tempPath() + "/shardscope-XXXXXX");
    static const QDir root = [] {
        if (!folder.isValid())
            throw fileError(corePath(QDir::tempPath()), "file-unwritable",
                            "cannot unpack the bundled examples here: " + folder.errorString().toStdString());
        static const ScratchPath removedOnSignal(corePath(folder.path()));
        const QDir made(folder.path());
        for (const char* part : {":/examples", ":/graphs", ":/lessons"}) {
            for (QDirIterator files(part, QDir::Files, QDirIterator::Subdirectories); files.hasNext();) {
                const QString relative = files.next().mid(2);
                made.mkpath(QFileInfo(relative).path());
                QFile::copy(files.filePath(), made.filePath(relative));
            }
        }
        return made;
    }();
    return root;
}

std::vector<Example> examplesIn(const QString& folder, const std::function<Example(const Path&)>& describe)
{
    std::vector<Example> examples;
    for (const QString& name : QDir(":/" + folder).entryList(QDir::Files, QDir::Name))
        examples.push_back(describe(bundledPath(folder + '/' + name)));
    return examples;
}

} // namespace

Path bundledPath(const QString& relative)
{
    return corePath(unpacked().filePath(relative));
}

bool isBundled(const Path& path)
{
    return qtPath(path).startsWith(unpacked().path() + '/');
}

bool isCourseLesson(const Path& path)
{
    return path.parent_path().filename() == "lessons" && isBundled(path);
}

Path resolved(const Path& path)
{
    return path.string().starts_with(bundledPrefix) ? bundledPath(qtPath(path).section(':', 1)) : path;
}

Sources resolved(Sources sources)
{
    sources.source = resolved(sources.source);
    sources.target = resolved(Path(sources.target));
    sources.config = resolved(sources.config);
    return sources;
}

Path lastingName(const Path& path)
{
    if (isBundled(path))
        return std::string(bundledPrefix) + corePath(unpacked().relativeFilePath(qtPath(path))).string();
    // A target can be a word such as "merged" as well as a path.
    const QFileInfo file(qtPath(path));
    return file.exists() ? corePath(file.absoluteFilePath()) : path;
}

QString withoutTemporaryFolder(QString text)
{
    return text.contains("/shardscope-") ? text.remove(unpacked().path() + '/') : text;
}

const std::vector<Example>& exampleModels()
{
    static const std::vector<Example> models{
        {.title = "Llama-style model, from training to inference",
         .sources = {.source = bundledPath("examples/llama/train.json"),
                     .target = bundledPath("examples/llama/infer.json").string(),
                     .config = bundledPath("examples/llama/train.yaml")}},
        {.title = "Qwen3-32B on 64 devices, from its YAML", .sources = {bundledPath("examples/qwen3/run.yaml")}},
        {.title = "A broken strategy file", .sources = {bundledPath("examples/broken/strategy.json")}},
    };
    return models;
}

const std::vector<Example>& exampleGraphs()
{
    static const std::vector<Example> graphs = [] {
        std::vector<Example> all = examplesIn("graphs", [](const Path& path) {
            const QString words = qtPath(path.stem()).replace('-', ' ').replace('_', ' ');
            return Example{.title = words.left(1).toUpper() + words.mid(1), .sources = {path}};
        });
        all.push_back(
            {.title = "A compiled JAX program", .sources = {bundledPath("graphs/jax/bad-constraint.hlo.txt")}});
        return all;
    }();
    return graphs;
}

const std::vector<Example>& lessons()
{
    static const std::vector<Example> all = examplesIn("lessons", [](const Path& path) {
        const Scene scene = readScene(path);
        return Example{shown(scene.title), shown(scene.summary), {path}, shown(scene.track)};
    });
    return all;
}

} // namespace shardscope
