#pragma once

#include "core/base/files.h"
#include "core/base/progress.h"

class QAbstractItemModel;

namespace shardscope {

/// What a page exports as CSV. Rows are made on demand and off the GUI thread, so `row` holds its own data.
struct Table {
    std::vector<std::string> header;
    Index rows = 0;
    std::function<std::vector<std::string>(Index)> row;
};

/// A copy of what a flat model displays.
Table tableOf(const QAbstractItemModel& model);

/// UTF-8 with a byte-order mark, which spreadsheets need. A cell that they would run as a formula gets an apostrophe.
void writeCsv(const Path& path, const Table& table, const Progress& progress = {});

} // namespace shardscope
