#pragma once

#include <QUndoStack>

namespace shardscope {

/// A choice that can be undone, such as a planner or a target. It is quick to make again, so nobody is asked to save
/// it.
class UndoableChoice : public QUndoCommand {
public:
    using QUndoCommand::QUndoCommand;
};

/// Whether anything but choices was done or undone since the last save.
bool hasUnsavedWork(const QUndoStack& history);
/// The newest command in force that is not a choice, or null.
const QUndoCommand* lastWork(const QUndoStack& history);

} // namespace shardscope
