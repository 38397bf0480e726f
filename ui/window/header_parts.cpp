#include "ui/window/header_parts.h"
#include "core/report/model_text.h"
#include "ui/pages/page.h"
#include "ui/text.h"
#include "ui/theme.h"
#include <QAction>
#include <QPainter>
#include <algorithm>

namespace shardscope {

PageTabs::PageTabs()
{
    setAccessibleName("Pages");
    setDrawBase(false);
    setExpanding(false);
    setUsesScrollButtons(false);
    // Qt paints the title of the current tab even if that tab is hidden.
    for (const PageKind& kind : pageKinds()) {
        const int tab = addTab(kind.hasTab ? kind.title : QString());
        setTabVisible(tab, kind.hasTab);
        setAccessibleTabName(tab, kind.title);
    }
}

void PageTabs::paintEvent(QPaintEvent* event)
{
    QTabBar::paintEvent(event);
    QPainter painter(this);
    for (int tab = 1; tab < count(); ++tab) {
        if (pageKinds()[tab].order / 100 != pageKinds()[tab - 1].order / 100)
            painter.fillRect(tabRect(tab).left(), height() / 2 - 9, 1, 16, currentTheme().faint);
    }
}

FileButton::FileButton(const QString& role, QMenu* menu)
{
    setObjectName(role);
    setAccessibleName(role);
    setFont(fontOf(Font::Label));
    setPopupMode(QToolButton::InstantPopup);
    setSizePolicy(QSizePolicy::Maximum, QSizePolicy::Fixed);
    setMenu(menu);
}

void FileButton::showModel(const ShardedModel* model, const QString& typed, const QString& hint)
{
    const bool guessed = model != nullptr && model->provenance.isByRules();
    if (model == nullptr)
        m_name = hint;
    else if (!guessed)
        m_name = shortName(model->path);
    else
        m_name = (typed.isEmpty() || typed.contains('/') ? shortName(model->path) : typed) + " ("
                 + shown(guessWord(*model)) + ')';
    QStringList lines{model == nullptr ? "Drop a file or a folder here" : qtPath(model->path)};
    if (guessed)
        lines << shown(model->provenance.note);
    setToolTip(literalTooltip(lines));
    updateGeometry();
    fitName();
}

QSize FileButton::minimumSizeHint() const
{
    return {fontMetrics().horizontalAdvance(objectName() + " ▾") + 18, QToolButton::sizeHint().height()};
}

QSize FileButton::sizeHint() const
{
    return minimumSizeHint() + QSize(std::min(170, fontMetrics().horizontalAdvance("   " + m_name) + 2), 0);
}

void FileButton::resizeEvent(QResizeEvent*)
{
    fitName();
}

void FileButton::fitName()
{
    const int room = width() - minimumSizeHint().width() - fontMetrics().horizontalAdvance("   ");
    const bool fits = room >= std::min(40, fontMetrics().horizontalAdvance(m_name));
    setText(objectName()
            + (fits ? "   " + fontMetrics().elidedText(m_name, Qt::ElideMiddle, room).replace('&', "&&") : "") + " ▾");
}

QToolButton* paneButton(QAction* action, const QString& icon)
{
    auto* button = new QToolButton;
    action->setIcon(QIcon(icon));
    action->setIconVisibleInMenu(false);
    action->setToolTip(QString("Show or hide: %1 (%2)").arg(action->iconText(), action->shortcut().toString()));
    button->setDefaultAction(action);
    button->setAccessibleName(action->iconText());
    button->setFixedHeight(28);
    return button;
}

} // namespace shardscope
