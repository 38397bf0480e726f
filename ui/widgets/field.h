#pragma once

#include <QLineEdit>

namespace shardscope {

/// A labelled line of code. Undo and redo pass through it to the document.
class Field : public QWidget {
public:
    Field(const QString& label, const QString& placeholder);

    QLineEdit* edit() const { return m_edit; }
    std::string text() const { return m_edit->text().toStdString(); }
    void setText(const std::string& text);
    void setInvalid(bool faulty);

protected:
    void resizeEvent(QResizeEvent* event) override;
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    /// Makes the type smaller if the text is too long. If that is not enough, the tooltip has the whole text.
    void fitText();
    QLineEdit* m_edit;
};

/// A small label above any control, as a field has.
QWidget* labelled(const QString& label, QWidget* control);

} // namespace shardscope
