#pragma once

#include "ui/workspace/workspace.h"

namespace shardscope {

/// Notes the open files, the page and the selection in the settings. Of a lesson, it notes the slide.
void rememberVisit(Workspace& workspace);

/// Goes back there. If nothing was noted, or the files are gone, the page stays as it is.
void resumeVisit(Workspace& workspace);

/// For the settings, and back.
QStringList storedSources(const Sources& sources);
Sources sourcesFrom(const QStringList& stored);

} // namespace shardscope
