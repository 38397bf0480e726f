#include "ui/window/header_parts.h"
#include "core/report/model_text.h"
#include "ui/pages/page.h"
#include "ui/text.h"
#include "ui/theme.h"
#include <QAction>
#include <QMouseEvent>
#include <algorithm>

namespace shardscope {

namespace {

/// A new page takes the focus, but the arrow keys should go on through the tabs.
void onChosen(QTabBar* tabs, const std::function<void(int)>& show)
{
    QObject::connect(tabs, &QTabBar::currentChanged, tabs, [=](int place) {
        const bool focused = tabs->hasFocus();
        show(place);
        if (focused)
            tabs->setFocus();
    });
}

} // namespace

SubjectTabs::SubjectTabs(Subjects& subjects)
    : m_subjects(subjects)
{
    setObjectName("Subjects");
    setAccessibleName("Open tabs");
    setFont(fontOf(Font::LabelStrong));
    setFocusPolicy(Qt::TabFocus);
    setDrawBase(false);
    setExpanding(false);
    setElideMode(Qt::ElideMiddle);
    setUsesScrollButtons(true);
    onChosen(this, [&subjects](int place) { subjects.show(subjects.at(place)); });
    connect(&subjects, &Subjects::changed, this, &SubjectTabs::follow);
    follow();
}

void SubjectTabs::follow()
{
    const QSignalBlocker quiet(this);
    while (count() > m_subjects.count())
        removeTab(count() - 1);
    while (count() < m_subjects.count()) {
        auto* close = new QToolButton;
        close->setIcon(QIcon(":/icons/close.svg"));
        close->setIconSize({12, 12});
        close->setFixedSize(16, 16);
        close->setFocusPolicy(Qt::NoFocus);
        close->setToolTip("Close this tab (Ctrl+W)");
        connect(close, &QToolButton::clicked, this,
                [this, place = count()] { m_subjects.close(m_subjects.at(place)); });
        setTabButton(addTab({}), RightSide, close);
    }
    for (int place = 0; place < count(); ++place) {
        const Subject& subject = m_subjects.at(place);
        const QString text =
            subject.title().left(200).replace('&', "&&") + (subject.files().hasUnsavedWork() ? " •" : "");
        if (text != tabText(place))
            setTabText(place, text);
        setTabToolTip(place, subject.kind() == SubjectKind::Files ? literalTooltip({qtPath(subject.path())}) : "");
        tabButton(place, RightSide)->setObjectName("Close " + subject.title());
        tabButton(place, RightSide)->setAccessibleName("Close " + subject.title());
    }
    setCurrentIndex(m_subjects.currentIndex());
}

QSize SubjectTabs::tabSizeHint(int index) const
{
    return QTabBar::tabSizeHint(index).boundedTo({210, 28});
}

QSize SubjectTabs::minimumTabSizeHint(int index) const
{
    return tabSizeHint(index).boundedTo({104, 28});
}

void SubjectTabs::mouseReleaseEvent(QMouseEvent* event)
{
    if (const int place = tabAt(event->pos()); event->button() == Qt::MiddleButton && place >= 0)
        m_subjects.close(m_subjects.at(place));
    else
        QTabBar::mouseReleaseEvent(event);
}

PageTabs::PageTabs(Subjects& subjects)
    : m_subjects(subjects)
{
    setObjectName("Page tabs");
    setAccessibleName("Pages");
    setDrawBase(false);
    setExpanding(false);
    setUsesScrollButtons(false);
    setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Fixed);
    onChosen(this, [this](int place) { m_subjects.current().showPage(std::string(m_pages[place])); });
    connect(&subjects, &Subjects::changed, this, &PageTabs::follow);
    follow();
}

void PageTabs::follow()
{
    const QSignalBlocker quiet(this);
    const Subject& subject = m_subjects.current();
    std::vector<std::string> pages;
    QStringList titles;
    for (const PageKind& kind : pageKinds()) {
        if (!subject.offers(kind))
            continue;
        // The list of lessons leads to the rest.
        const qsizetype place = kind.name == "learn" ? 0 : titles.size();
        pages.insert(pages.begin() + place, kind.name);
        titles.insert(place, kind.name == textPage ? "Slide" : kind.title);
    }
    if (std::exchange(m_pages, pages) != pages) {
        while (count() > 0)
            removeTab(0);
        for (const QString& title : titles)
            addTab(title);
    }
    const std::string shown = subject.showsSlide() ? std::string(textPage) : subject.workspace().currentKind().name;
    setCurrentIndex(static_cast<int>(std::ranges::find(m_pages, shown) - m_pages.begin()));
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

QToolButton* iconButton(QAction* action, const QString& icon)
{
    auto* button = new QToolButton;
    action->setIcon(QIcon(icon));
    action->setIconVisibleInMenu(false);
    action->setToolTip(QString(action->isCheckable() ? "Show or hide: %1 (%2)" : "%1 (%2)")
                           .arg(action->iconText(), action->shortcut().toString()));
    button->setDefaultAction(action);
    button->setAccessibleName(action->iconText());
    button->setFixedHeight(28);
    return button;
}

} // namespace shardscope
