#pragma once

#include <QDBusVariant>
#include <QObject>

namespace shardscope {

/// Applies the theme that the user chose: "light", "dark", or "system" to follow the desktop as it changes.
class ThemeChoice : public QObject {
    Q_OBJECT

public:
    explicit ThemeChoice(QObject* parent);

    const QString& choice() const { return m_choice; }
    void choose(const QString& choice);

private slots:
    void portalChanged(const QString& group, const QString& key, const QDBusVariant& value);

private:
    QString m_choice;
    bool m_systemIsDark;
};

} // namespace shardscope
