#include "ui/lessons/study_record.h"

#include "ui/text.h"

#include <QFileInfo>
#include <QSettings>

#include <algorithm>

namespace shardscope {
namespace {

constexpr qsizetype mostRecords = 200;
constexpr std::size_t mostOwnLessons = 12;

QVariantList studyRecords()
{
    return QSettings().value("lessons").toList();
}

} // namespace

void recordSlide(const Lesson& lesson)
{
    const Scene& scene = lesson.scene();
    if (!scene.isLesson() || lesson.path().empty() || lesson.isModified())
        return;
    const QString name = qtPath(lastingName(lesson.path()));
    const Index reached = std::max(progressOf(lesson.path()).reached, lesson.index() + 1);
    QVariantList records = studyRecords();
    records.removeIf([&](const QVariant& record) { return record.toMap()["file"] == name; });
    records.prepend(QVariantMap{{"file", name},
                                {"title", shown(scene.title).left(200)},
                                {"summary", shown(scene.summary).left(200)},
                                {"reached", static_cast<int>(std::min(reached, std::ssize(scene.slides)))},
                                {"slides", static_cast<int>(scene.slides.size())}});
    QSettings().setValue("lessons", records.mid(0, mostRecords));
}

LessonProgress progressOf(const Path& lesson)
{
    const QString name = qtPath(lastingName(lesson));
    for (const QVariant& stored : studyRecords()) {
        if (const QVariantMap record = stored.toMap(); record["file"] == name)
            return {record["reached"].toInt(), record["slides"].toInt()};
    }
    return {};
}

std::vector<Example> ownLessons()
{
    std::vector<Example> own;
    for (const QVariant& stored : studyRecords()) {
        const QVariantMap record = stored.toMap();
        const QFileInfo file(record["file"].toString());
        const QString title = record["title"].toString();
        if (own.size() < mostOwnLessons && file.isAbsolute() && file.exists())
            own.push_back(
                {title.isEmpty() ? file.fileName() : title, record["summary"].toString(), {corePath(file.filePath())}});
    }
    return own;
}

} // namespace shardscope
