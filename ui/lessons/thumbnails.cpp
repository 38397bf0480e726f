#include "ui/lessons/thumbnails.h"

#include "ui/document/bundled.h"
#include "ui/workspace/backstage.h"

#include <algorithm>

namespace shardscope {

void Thumbnails::setWanted(bool wanted)
{
    m_wanted = wanted;
    QTimer::singleShot(0, this, &Thumbnails::proceed);
}

void Thumbnails::proceed()
{
    if (!m_wanted || (m_workspace && m_workspace->document().jobs().busy()))
        return;
    if (std::exchange(m_loading, false)) {
        const double end = endOf(*m_workspace->lesson().slide(), m_workspace->figure(0));
        Figure figure = styled(figuresOf(*m_workspace), {.mainOnly = true, .bare = true})(end);
        figure.error.reset();
        for (Figure::Part& part : figure.parts)
            part.scale = 1;
        emit drawn(m_next++, figure);
    }
    if (m_next == lessons().size())
        return m_workspace.reset();
    if (!m_workspace) {
        m_workspace = std::make_unique<Workspace>(std::string(textPage));
        connect(&m_workspace->document().jobs(), &Jobs::busyChanged, this, &Thumbnails::proceed, Qt::QueuedConnection);
    }
    Scene scene = readScene(lessons()[m_next].sources.source);
    const Index cover = std::ranges::max_element(scene.slides, {}, &Slide::isCover) - scene.slides.begin();
    m_workspace->showScene(std::move(scene), cover);
    m_loading = true;
    QTimer::singleShot(0, this, &Thumbnails::proceed);
}

} // namespace shardscope
