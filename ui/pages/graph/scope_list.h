#pragma once

#include "ui/pictures/graph/collective_lines.h"

#include <QListView>

namespace shardscope {

/// The collectives of a compiled program by scope. A click on a scope, or Left and Right, closes and opens it.
class ScopeList : public QListView {
    Q_OBJECT

public:
    ScopeList();

    /// A long list starts with only the scopes open that have waste.
    void setCollectives(CollectiveRows rows);
    void arrange(CollectiveOrder order, std::string sought);
    /// It opens the row's scope, and sends no signal.
    void select(std::optional<std::size_t> row);

    const CollectiveLines& lines() const { return *m_lines; }
    Drawing drawing() const;

signals:
    /// None where the user goes to a scope's heading, or presses Escape.
    void picked(std::optional<std::size_t> row);
    /// By a double click or Enter.
    void opened();

protected:
    void currentChanged(const QModelIndex& current, const QModelIndex& previous) override;
    void keyPressEvent(QKeyEvent* event) override;
    void focusInEvent(QFocusEvent* event) override;

private:
    class Model;
    class Delegate;

    void showLines();
    void setScopeOpen(std::size_t scope, std::optional<bool> open);
    void markLine(const std::function<bool(const CollectiveLines::Line&)>& isIt);

    CollectiveRows m_rows = std::make_shared<const std::vector<CollectiveRow>>();
    std::vector<CollectiveScope> m_scopes;
    std::set<CollectiveLines::ScopeKey> m_open;
    CollectiveOrder m_order = CollectiveOrder::Program;
    std::string m_sought;
    std::shared_ptr<const CollectiveLines> m_lines;
    std::optional<std::size_t> m_selected;
    Model* m_model;
    bool m_quiet = false;
};

} // namespace shardscope
