#pragma once

#include "core/report/table.h"
#include "ui/document/document.h"
#include "ui/export/figure.h"

#include <QGridLayout>
#include <QWidget>

namespace shardscope {

/// One tab of the window. It is made when it is first needed, and also serves `render`, where it is never shown.
class Page : public QWidget {
    Q_OBJECT

public:
    explicit Page(Document& document)
        : m_document(document)
    {
    }

    /// Called while this is the current page, with all that changed since the last call; at first with everything.
    /// Work that can be long goes to the document's jobs.
    virtual void refresh(Document::Changes changes) = 0;
    /// What is shown, for export and presentation. `time` is that of the plan.
    virtual Figure figure(double time) const = 0;
    virtual std::optional<Table> table() const { return std::nullopt; }
    /// To the main picture, or to the page's focus proxy. Never to a text field, where Space would type.
    void takeFocus();
    /// How many ranks can be selected. By default, those of the larger side. None if the page shows no rank.
    virtual std::optional<Index> rankCount() const;

    /// Opens a path that the page's kind claims. Failures go to Document::failed.
    virtual void open(const Path&) {}
    /// What a scene must keep beyond the document, if anything: a function that writes it as JSON text, on any thread.
    virtual std::function<std::string()> savedState() const { return {}; }
    /// Throws InputError.
    virtual void restoreState(const std::string&) {}

    bool hasInspector() const { return m_inspector != nullptr; }
    void setInspectorWanted(bool wanted);

    /// For the status bar; where empty, that describes the model.
    const QString& status() const { return m_status; }

    /// What hues stand for on this page, if it has any.
    const QString& hueMeaning() const { return m_hueMeaning; }

signals:
    void statusChanged();

protected:
    Document& document() const { return m_document; }
    void setStatus(const QString& status);
    void setHueMeaning(const QString& meaning);
    /// Tells the player how many steps there are, unless the user has gone to another page meanwhile.
    void setDuration(int steps);
    /// For a page whose time is not that of the shown tensor's plan. Returns whether the user has just come here. The
    /// player goes back to its start when the user leaves again.
    bool takePlayer();
    /// Opens a change of layout on the Redistribute page, and plays it.
    void playChange(const PlanRequest& change, const std::string& name, bool hopByHop, TermValues termValues = {});
    /// Puts the inspector at the right, where the user can hide it. Returns the layout for the rest of the page.
    QGridLayout* gridBeside(QWidget* inspector);
    /// An inspector that has nothing to explain is hidden too.
    void setInspectorUseful(bool useful);

private:
    Document& m_document;
    QString m_status;
    QString m_hueMeaning;
    QMetaObject::Connection m_leaving;
    QWidget* m_inspector = nullptr;
    bool m_inspectorWanted = true;
    bool m_inspectorUseful = true;
};

struct PageKind {
    /// Tabs are in this order.
    int order = 0;
    /// For --page and scenes: "layout".
    std::string name;
    QString title;
    Page* (*make)(Document&) = nullptr;
    /// Whether it is about the open model, so that the model's parameters and problems can be shown with it.
    bool hasSidebar = true;
    /// Whether a path is of a kind that this page opens. It is called on any thread, and never throws.
    bool (*claims)(const Path&) = nullptr;
    /// Whether the parameter tree is shown until the user hides it.
    bool opensWithTree = true;
    /// Whether it follows the document's player.
    bool plays = false;
    bool hasTab = true;
    /// Whether it has something to show of this document. Null if it always has.
    bool (*appliesTo)(const Document&) = nullptr;
    /// Whether the folder of a run has files for it too. It is called on any thread, and never throws.
    bool (*claimsPartOf)(const Path&) = nullptr;
    /// The keys that go to it. Pages without any get Ctrl and a digit, in their order.
    QString shortcut;
};

/// Each page's file registers it, by initialising a constant with this.
bool registerPage(PageKind kind);
const std::vector<PageKind>& pageKinds();
/// An unknown name gives the Layout page.
const PageKind& pageKind(const std::string& name);

} // namespace shardscope
