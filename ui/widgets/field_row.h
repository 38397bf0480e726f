#pragma once

#include "ui/widgets/field.h"

#include <QBoxLayout>
#include <QLabel>

namespace shardscope {

/// Fields side by side. Each keystroke that leaves them valid takes effect. A mistake is named below them, while the
/// last good picture stays.
class FieldRow : public QWidget {
public:
    /// At the end of the row.
    void addControl(QWidget* control, int stretch = 0);

    QSize minimumSizeHint() const override;

protected:
    FieldRow();

    /// The controls that follow go into a second row, if one is too narrow for all.
    void allowBreak();
    void resizeEvent(QResizeEvent* event) override;

    Field* addField(const QString& label, const QString& placeholder, int stretch);
    /// Shares the width by the lengths of the texts.
    void fitWidths();
    /// Reads the fields after the user has changed one.
    virtual void commit(Field* edited) = 0;
    /// An empty note clears the message.
    void showNote(const QString& note);
    /// `blamed` may be null.
    void showError(const QString& error, const Field* blamed);

private:
    /// One or two rows, which stand side by side while there is room.
    QBoxLayout* m_halves = new QBoxLayout(QBoxLayout::LeftToRight);
    /// The one that takes new controls.
    QHBoxLayout* m_row = nullptr;
    QLabel* m_message;
    QList<Field*> m_fields;
};

} // namespace shardscope
