#pragma once

#include "ui/document/document.h"

#include <QLabel>
#include <QListWidget>
#include <QToolButton>

namespace shardscope {

/// How many problems there are, as a button in the status bar.
class ProblemsChip : public QToolButton {
public:
    explicit ProblemsChip(Document& document);

    /// Turns its arrow.
    void setOpen(bool open);

private:
    Document& m_document;
};

/// A drawer with the findings, their causes and remedies. Choosing one shows its parameter; choosing it again, its
/// next.
class ProblemsPanel : public QWidget {
public:
    explicit ProblemsPanel(Document& document);

private:
    void list();
    void showFinding(int row);
    void showGap(const Finding& finding);

    Document& m_document;
    bool m_notCheckedOpen = false;
    QListWidget* m_list;
};

} // namespace shardscope
