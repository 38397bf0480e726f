#pragma once

#include "ui/document/document.h"

namespace shardscope {

/// Something to open that comes with the program.
struct Example {
    QString title;
    QString summary;
    Sources sources;
    /// Of a lesson.
    QString track;
};

/// A file or folder below resources/. They are compiled in, and unpacked into a folder that lasts as long as the
/// program, so that they open like any other file.
Path bundledPath(const QString& relative);
bool isBundled(const Path& path);
bool isCourseLesson(const Path& path);
/// The file that a name such as "bundled:graphs/PReLU.json" means. Any other path stays as it is.
Path resolved(const Path& path);
Sources resolved(Sources sources);
/// The other way round: a name for the file that still holds after a restart.
Path lastingName(const Path& path);

/// The text with each path of a bundled file cut to its part below resources/.
QString withoutTemporaryFolder(QString text);

/// The first is the one that is offered to a new user.
const std::vector<Example>& exampleModels();
const std::vector<Example>& exampleGraphs();
/// Every scene in resources/lessons, by file name.
const std::vector<Example>& lessons();

} // namespace shardscope
