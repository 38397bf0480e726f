#pragma once

#include "ui/workspace/workspace.h"

namespace shardscope {

/// What a tab of the window is for. The settings keep these numbers.
enum class SubjectKind { Files, Sandbox, Learn, Welcome };

/// What is needed to bring a tab back: its files, and the page and selection or else the slide.
struct Visit {
    SubjectKind kind = SubjectKind::Files;
    Sources files;
    int slide = 0;
    /// As a scene.
    std::string view;
};

/// The tabs of the window.
struct Visits {
    std::vector<Visit> tabs;
    int current = 0;
};

Visit visitOf(Workspace& workspace, SubjectKind kind);
/// Failures go to Document::failed.
void resume(Workspace& workspace, const Visit& visit);

void storeVisits(const Visits& visits);
/// The tabs of a window that is started with these files.
Visits visitsFor(const Sources& files);
/// No tabs at the first start.
Visits storedVisits();

/// For the settings, and back.
QStringList storedSources(const Sources& sources);
Sources sourcesFrom(const QStringList& stored);

} // namespace shardscope
