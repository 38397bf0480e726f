#pragma once

#include "ui/document/document.h"
#include "ui/document/history.h"

namespace shardscope {

/// A shown tensor is small, so a command simply holds the old and the new.
class Document::Edit : public QUndoCommand {
public:
    Edit(Document& document, ShownTensor shownTensor, std::string caption, const QString& text, bool merges)
        : QUndoCommand(text)
        , m_document(document)
        , m_page(document.m_viewpoint.page)
        , m_before(document.m_shownTensor, document.m_caption)
        , m_after(std::move(shownTensor), std::move(caption))
        , m_merges(merges)
    {
    }

    void undo() override { set(m_before); }
    void redo() override { set(m_after); }
    int id() const override { return m_merges ? 1 : -1; }

    bool mergeWith(const QUndoCommand* command) override
    {
        const auto* next = dynamic_cast<const Edit*>(command);
        if (next == nullptr || next->text() != text() || next->m_before != m_after)
            return false;
        m_after = next->m_after;
        setObsolete(m_after == m_before);
        return true;
    }

private:
    using State = std::pair<ShownTensor, std::string>;

    void set(const State& state)
    {
        // The user should see what is undone.
        if (state.first != m_document.m_shownTensor)
            m_document.showPage(m_page);
        m_document.apply(state.first, state.second);
    }

    Document& m_document;
    std::string m_page;
    State m_before;
    State m_after;
    bool m_merges;
};

/// `Command` is UndoableChoice, or QUndoCommand for what is worth saving.
template <typename Command>
class Document::ViewEdit : public Command {
public:
    ViewEdit(Document& document, Viewpoint viewpoint, const QString& text, bool merges)
        : Command(text)
        , m_document(document)
        , m_slidesShown(document.m_slidesShown)
        , m_before(document.m_viewpoint)
        , m_after(std::move(viewpoint))
        , m_merges(merges)
    {
    }

    void undo() override { set(m_before); }
    void redo() override { set(m_after); }
    int id() const override { return m_merges ? 2 : -1; }

    bool mergeWith(const QUndoCommand* command) override
    {
        const auto* next = dynamic_cast<const ViewEdit*>(command);
        if (next == nullptr || next->text() != this->text() || next->m_before != m_after)
            return false;
        m_after = next->m_after;
        this->setObsolete(m_after == m_before);
        return true;
    }

private:
    void set(const Viewpoint& viewpoint)
    {
        this->setObsolete(m_document.m_slidesShown != m_slidesShown);
        if (!this->isObsolete())
            m_document.setViewpoint(viewpoint);
    }

    Document& m_document;
    Index m_slidesShown;
    Viewpoint m_before;
    Viewpoint m_after;
    bool m_merges;
};

class Document::StrategyEdit : public QUndoCommand {
public:
    StrategyEdit(Document& document, ModelSide side, Edits edits, const QString& text)
        : QUndoCommand(text)
        , m_document(document)
        , m_side(side)
        , m_replacements(document.m_replacements[side])
        , m_before(document.m_edits.of(side))
        , m_after(std::move(edits))
    {
    }

    void undo() override { set(m_before); }
    void redo() override { set(m_after); }

private:
    void set(const Edits& edits)
    {
        setObsolete(m_document.m_replacements[m_side] != m_replacements);
        if (!isObsolete())
            m_document.setEdits(m_side, edits);
    }

    Document& m_document;
    ModelSide m_side;
    Index m_replacements;
    Edits m_before;
    Edits m_after;
};

/// It is made when the new target is open, because a target that cannot be read changes nothing.
class Document::TargetChoice : public UndoableChoice {
public:
    TargetChoice(Document& document, TargetState before)
        : UndoableChoice("choosing the target")
        , m_document(document)
        , m_sourceReplacements(document.m_replacements[ModelSide::Source])
        , m_before(std::move(before))
        , m_after(document.targetState())
    {
    }

    void undo() override { set(m_before); }

    void redo() override
    {
        if (std::exchange(m_done, true))
            set(m_after);
    }

private:
    void set(const TargetState& state)
    {
        setObsolete(m_document.m_replacements[ModelSide::Source] != m_sourceReplacements);
        if (isObsolete())
            return;
        m_document.m_sources.target = state.text;
        m_document.m_unedited.target = state.unedited;
        m_document.m_replacements[ModelSide::Target] = state.replacements;
        m_document.setEdits(ModelSide::Target, state.edits);
    }

    Document& m_document;
    Index m_sourceReplacements;
    TargetState m_before;
    TargetState m_after;
    bool m_done = false;
};

} // namespace shardscope
