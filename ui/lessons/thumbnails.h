#pragma once

#include "ui/workspace/workspace.h"

namespace shardscope {

/// Draws the cover slide of each bundled lesson, one after another, in a workspace of its own.
class Thumbnails : public QObject {
    Q_OBJECT

public:
    /// It works only while it is wanted.
    void setWanted(bool wanted);

signals:
    /// `lesson` is the place in lessons().
    void drawn(std::size_t lesson, const shardscope::Figure& figure);

private:
    void proceed();

    std::unique_ptr<Workspace> m_workspace;
    std::size_t m_next = 0;
    bool m_wanted = false;
    bool m_loading = false;
};

} // namespace shardscope
