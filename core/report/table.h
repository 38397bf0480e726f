#pragma once

#include "core/layout/layout.h"

#include <functional>
#include <string>

namespace shardscope {

/// A table for the terminal, the window and CSV. Cells are made on demand and on any thread, so each function holds
/// its own data.
struct Table {
    struct Column {
        std::string title;
        /// Its share of the width in the window, relative to the other columns.
        int weight = 1;
        std::function<std::string(Index row)> text;
        /// If given, the column sorts by this number and is aligned to the right.
        std::function<double(Index row)> number;
        /// If given, the window draws this layout as a small icon before the text. It may return null.
        std::function<const Layout*(Index row)> layout;
    };

    Index count = 0;
    std::vector<Column> columns;
    /// What is wrong with a row, or nothing. The window gives such a row the colour of errors.
    std::function<std::string(Index row)> error;

    std::vector<std::string> titles() const;
    std::vector<std::string> cells(Index row) const;
};

/// A table of texts that are already made. Each row has one text per title.
Table tableOf(const std::vector<std::string>& titles, std::vector<std::vector<std::string>> rows);

} // namespace shardscope
