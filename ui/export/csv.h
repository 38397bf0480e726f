#pragma once

#include "core/base/files.h"
#include "core/base/progress.h"
#include "core/report/table.h"

namespace shardscope {

/// UTF-8 with a byte-order mark, which spreadsheets need. A cell that they would run as a formula gets an apostrophe.
void writeCsv(const Path& path, const Table& table, const Progress& progress = {});

} // namespace shardscope
