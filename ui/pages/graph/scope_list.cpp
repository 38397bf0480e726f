#include "ui/pages/graph/scope_list.h"

#include "ui/text.h"

#include <QKeyEvent>
#include <QPainter>
#include <QScopedValueRollback>
#include <QStyledItemDelegate>

#include <algorithm>

namespace shardscope {

class ScopeList::Model : public QAbstractListModel {
public:
    explicit Model(ScopeList& list)
        : QAbstractListModel(&list)
        , m_list(list)
    {
    }

    void replace(std::shared_ptr<const CollectiveLines> lines)
    {
        beginResetModel();
        m_list.m_lines = std::move(lines);
        endResetModel();
    }

    int rowCount(const QModelIndex& parent) const override
    {
        return parent.isValid() || !m_list.m_lines ? 0 : static_cast<int>(m_list.lines().lines().size());
    }

    QVariant data(const QModelIndex& index, int role) const override
    {
        if (!index.isValid() || (role != Qt::DisplayRole && role != Qt::ToolTipRole))
            return {};
        const QStringList texts = m_list.lines().describe(m_list.lines().lines()[index.row()]);
        return role == Qt::DisplayRole ? texts.join(", ") : literalTooltip(texts);
    }

private:
    ScopeList& m_list;
};

class ScopeList::Delegate : public QStyledItemDelegate {
public:
    explicit Delegate(ScopeList& list)
        : QStyledItemDelegate(&list)
        , m_list(list)
    {
    }

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override
    {
        m_list.lines().paint(*painter, option.rect, m_list.lines().lines()[index.row()],
                             option.state.testFlag(QStyle::State_Selected), currentTheme());
    }

    QSize sizeHint(const QStyleOptionViewItem&, const QModelIndex& index) const override
    {
        return {1, CollectiveLines::heightOf(m_list.lines().lines()[index.row()])};
    }

private:
    const ScopeList& m_list;
};

ScopeList::ScopeList()
    : m_model(new Model(*this))
{
    setObjectName("Collectives by scope");
    setAccessibleName("Collectives by scope");
    setModel(m_model);
    setItemDelegate(new Delegate(*this));
    setFrameShape(QFrame::NoFrame);
    setEditTriggers(QAbstractItemView::NoEditTriggers);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setVerticalScrollMode(QAbstractItemView::ScrollPerPixel);
    showLines();
    connect(this, &QListView::clicked, this, [this](const QModelIndex& index) {
        if (const CollectiveLines::Line line = lines().lines()[index.row()]; !line.row)
            setScopeOpen(line.scope, std::nullopt);
    });
    connect(this, &QListView::doubleClicked, this, [this] {
        if (m_selected)
            emit opened();
    });
}

void ScopeList::setCollectives(CollectiveRows rows)
{
    constexpr std::size_t mostOpenAtFirst = 10;
    m_rows = std::move(rows);
    m_selected.reset();
    m_sought.clear();
    m_scopes = scopesOf(*m_rows, m_order);
    m_open.clear();
    for (const CollectiveScope& scope : m_scopes) {
        if (m_rows->size() <= mostOpenAtFirst || m_scopes.size() == 1
            || std::ranges::any_of(scope.rows, [&](std::size_t row) { return (*m_rows)[row].waste.has_value(); }))
            m_open.insert(CollectiveLines::keyOf(scope));
    }
    // The scope that receives most shows what the others have inside.
    if (m_open.empty() && !m_scopes.empty())
        m_open.insert(CollectiveLines::keyOf(*std::ranges::max_element(m_scopes, {}, &CollectiveScope::received)));
    showLines();
}

void ScopeList::arrange(CollectiveOrder order, std::string sought)
{
    if (order == m_order && sought == m_sought)
        return;
    m_order = order;
    m_sought = std::move(sought);
    m_scopes = scopesOf(*m_rows, m_order, m_sought);
    showLines();
}

void ScopeList::showLines()
{
    std::set<CollectiveLines::ScopeKey> open = m_open;
    // What was searched for must be seen.
    if (!m_sought.empty())
        std::ranges::transform(m_scopes, std::inserter(open, open.end()), CollectiveLines::keyOf);
    m_model->replace(std::make_shared<const CollectiveLines>(m_rows, m_scopes, std::move(open)));
    markLine([this](const CollectiveLines::Line& line) { return line.row && line.row == m_selected; });
}

void ScopeList::markLine(const std::function<bool(const CollectiveLines::Line&)>& isIt)
{
    const QScopedValueRollback quiet(m_quiet, true);
    const auto found = std::ranges::find_if(lines().lines(), isIt);
    if (found == lines().lines().end())
        clearSelection();
    else
        setCurrentIndex(m_model->index(static_cast<int>(found - lines().lines().begin())));
}

void ScopeList::select(std::optional<std::size_t> row)
{
    if (std::exchange(m_selected, row) == row)
        return;
    for (const CollectiveScope& scope : m_scopes) {
        if (std::ranges::count(scope.rows, row) > 0)
            m_open.insert(CollectiveLines::keyOf(scope));
    }
    showLines();
}

void ScopeList::setScopeOpen(std::size_t scope, std::optional<bool> open)
{
    const CollectiveLines::ScopeKey key = CollectiveLines::keyOf(m_scopes[scope]);
    if (open.value_or(!m_open.contains(key)))
        m_open.insert(key);
    else
        m_open.erase(key);
    if (std::exchange(m_selected, std::nullopt))
        emit picked(std::nullopt);
    showLines();
    markLine([scope](const CollectiveLines::Line& line) { return line.scope == scope; });
}

Drawing ScopeList::drawing() const
{
    return {.paint = [lines = m_lines, selected = m_selected](QPainter& painter, const View& view) {
        lines->paintAll(painter, view, selected);
    }};
}

void ScopeList::currentChanged(const QModelIndex& current, const QModelIndex& previous)
{
    QListView::currentChanged(current, previous);
    if (m_quiet || !current.isValid())
        return;
    m_selected = lines().lines()[current.row()].row;
    emit picked(m_selected);
}

void ScopeList::focusInEvent(QFocusEvent* event)
{
    const QScopedValueRollback quiet(m_quiet, true);
    QListView::focusInEvent(event);
}

void ScopeList::keyPressEvent(QKeyEvent* event)
{
    const int key = event->key();
    const bool enters = key == Qt::Key_Return || key == Qt::Key_Enter;
    if (key == Qt::Key_Escape && m_selected) {
        select(std::nullopt);
        emit picked(std::nullopt);
    } else if (enters && m_selected) {
        emit opened();
    } else if (currentIndex().isValid() && (enters || key == Qt::Key_Left || (key == Qt::Key_Right && !m_selected))) {
        setScopeOpen(lines().lines()[currentIndex().row()].scope,
                     enters ? std::nullopt : std::optional(key == Qt::Key_Right));
    } else {
        QListView::keyPressEvent(event);
    }
}

} // namespace shardscope
