#include "ui/document/history.h"

namespace shardscope {
namespace {

const QUndoCommand* lastWorkBetween(const QUndoStack& history, int begin, int end)
{
    for (int index = end - 1; index >= begin; --index) {
        if (dynamic_cast<const UndoableChoice*>(history.command(index)) == nullptr)
            return history.command(index);
    }
    return nullptr;
}

} // namespace

bool hasUnsavedWork(const QUndoStack& history)
{
    // The index is -1 if the saved state was undone, and then replaced.
    const int saved = history.cleanIndex();
    return saved < 0
           || lastWorkBetween(history, std::min(saved, history.index()), std::max(saved, history.index())) != nullptr;
}

const QUndoCommand* lastWork(const QUndoStack& history)
{
    return lastWorkBetween(history, 0, history.index());
}

} // namespace shardscope
