#pragma once

#include "ui/document/document.h"

#include <QLabel>
#include <QListWidget>

namespace shardscope {

/// The findings, with cause and remedy. Choosing one shows its parameter; choosing it again, its next.
class ProblemsPanel : public QWidget {
public:
    explicit ProblemsPanel(Document& document);

private:
    void list();
    void showFinding(int row);

    Document& m_document;
    QLabel* m_count;
    QListWidget* m_list;
};

} // namespace shardscope
