#include "ui/widgets/panel.h"

#include <QHideEvent>
#include <QShortcut>

#include <algorithm>

namespace shardscope {

Panel::Panel(const QString& title, QWidget* content)
{
    setObjectName("panel");
    m_title->setText(title);
    m_title->setMinimumHeight(24);
    m_note->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    m_maximise->setFixedSize(20, 20);
    m_maximise->setIconSize({14, 14});
    m_maximise->setFocusPolicy(Qt::NoFocus);
    setTone(m_maximise, "bare");
    updateButton();
    connect(m_maximise, &QToolButton::clicked, this, [this] { setMaximised(!isMaximised()); });
    m_header->setContentsMargins(4, 0, 0, 0);
    m_header->setSpacing(6);
    m_header->addWidget(m_title);
    m_header->addWidget(m_note, 1);
    m_header->addWidget(m_maximise);
    m_body->setContentsMargins(10, 6, 8, 8);
    m_body->setSpacing(4);
    m_body->addLayout(m_header);
    if (content != nullptr)
        m_body->addWidget(content, 1);
    auto* outer = new QVBoxLayout(this);
    outer->setContentsMargins({});
    outer->addWidget(m_inside);
}

Panel::Panel(QLayout* heading)
    : Panel(QString())
{
    m_title->hide();
    m_note->hide();
    m_header->insertLayout(0, heading, 1);
    m_body->setContentsMargins(8, 4, 8, 4);
    m_body->setSpacing(0);
}

void Panel::addTool(QWidget* tool, int stretch)
{
    m_header->insertWidget(m_header->indexOf(m_note), tool, stretch);
}

void Panel::updateButton()
{
    m_maximise->setIcon(QIcon(isMaximised() ? ":/icons/restore.svg" : ":/icons/maximise.svg"));
    m_maximise->setAccessibleName(isMaximised() ? "Show all panels" : "Maximise this panel");
    m_maximise->setToolTip(m_maximise->accessibleName() + " (F11)");
}

void Panel::setMaximised(bool maximised)
{
    QWidget* page = this;
    while (page != nullptr && !page->inherits("shardscope::Page"))
        page = page->parentWidget();
    if (maximised == isMaximised() || page == nullptr)
        return;
    const QPointer<QWidget> focused = m_inside->isAncestorOf(page->focusWidget()) ? page->focusWidget() : nullptr;
    if (maximised) {
        m_cover = new QFrame(page);
        m_cover->setObjectName("pages");
        auto* frame = new QFrame;
        frame->setObjectName("panel");
        (new QVBoxLayout(frame))->setContentsMargins({});
        frame->layout()->addWidget(m_inside);
        (new QVBoxLayout(m_cover))->addWidget(frame);
        new QShortcut(Qt::Key_Escape, m_cover, [this] { setMaximised(false); });
        m_cover->setGeometry(page->rect());
        m_cover->show();
        page->installEventFilter(this);
        for (QWidget* other : page->findChildren<QWidget*>(Qt::FindDirectChildrenOnly)) {
            if (other != m_cover && other->isEnabled())
                m_covered.emplaceBack(other)->setEnabled(false);
        }
    } else {
        page->removeEventFilter(this);
        for (const QPointer<QWidget>& other : std::exchange(m_covered, {})) {
            if (other)
                other->setEnabled(true);
        }
        layout()->addWidget(m_inside);
        m_cover->hide();
        std::exchange(m_cover, nullptr)->deleteLater();
    }
    m_inside->show();
    if (focused && isVisible())
        focused->setFocus();
    updateButton();
}

void Panel::toggleMaximised(const QWidget& page)
{
    const auto claim = [&](const Panel* panel) {
        return std::tuple(panel->isVisible(), panel->isMaximised(), panel->m_inside->isAncestorOf(page.focusWidget()),
                          panel->width() * panel->height());
    };
    if (const QList<Panel*> panels = page.findChildren<Panel*>(); !panels.isEmpty()) {
        Panel* chosen = std::ranges::max(panels, {}, claim);
        chosen->setMaximised(!chosen->isMaximised() && chosen->isVisible());
    }
}

void Panel::hideEvent(QHideEvent* event)
{
    // A panel that its page hides has nothing to show any more. The page may also be on its way to being deleted.
    if (isMaximised() && !event->spontaneous())
        QMetaObject::invokeMethod(this, [this] { setMaximised(false); }, Qt::QueuedConnection);
}

bool Panel::eventFilter(QObject* watched, QEvent* event)
{
    if (event->type() == QEvent::Resize && m_cover != nullptr)
        m_cover->setGeometry(static_cast<QWidget*>(watched)->rect());
    return false;
}

} // namespace shardscope
