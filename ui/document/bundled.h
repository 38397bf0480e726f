#pragma once

#include "ui/document/document.h"

namespace shardscope {

/// Something to open that comes with the program.
struct Example {
    QString title;
    QString summary;
    Sources sources;
    /// For its glyph.
    std::optional<Layout> layout;
};

/// A file or folder below resources/. They are compiled in, and unpacked into a folder that lasts as long as the
/// program, so that they open like any other file.
Path bundledPath(const QString& relative);
bool isBundled(const Path& path);

/// The first is what opens when nothing else is asked for.
const std::vector<Example>& exampleModels();
const std::vector<Example>& exampleGraphs();
/// Every scene in resources/lessons, by file name.
const std::vector<Example>& lessons();

} // namespace shardscope
