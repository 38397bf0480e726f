#include "ui/export/csv.h"

#include "core/base/text.h"

#include <charconv>
#include <utility>

namespace shardscope {
namespace {

bool isNumber(std::string_view text)
{
    double number = 0;
    return std::from_chars(text.data(), text.data() + text.size(), number).ptr == text.data() + text.size();
}

void appendLine(std::string& csv, const std::vector<std::string>& cells)
{
    for (const std::string& cell : cells) {
        std::string text = printable(cell);
        if (const auto first = text.find_first_not_of(' ');
            first != std::string::npos && first == text.find_first_of("=+-@") && !isNumber(text))
            text.insert(text.begin(), '\'');
        const bool quoted = text.find_first_of(",;\"") != std::string::npos;
        csv += &cell == cells.data() ? "" : ",";
        csv += quoted ? "\"" : "";
        for (const char letter : text)
            csv.append(letter == '"' ? 2 : 1, letter);
        csv += quoted ? "\"" : "";
    }
    csv += "\r\n";
}

} // namespace

void writeCsv(const Path& path, const Table& table, const Progress& progress)
{
    AtomicFile file(path);
    std::string csv = "\xef\xbb\xbf";
    appendLine(csv, table.titles());
    for (Index row = 0; row < table.count; ++row) {
        appendLine(csv, table.cells(row));
        if (row % 4096 == 4095) {
            progress.report("Writing the table", static_cast<double>(row), static_cast<double>(table.count));
            file.append(std::exchange(csv, {}));
        }
    }
    file.append(csv);
    file.commit();
}

} // namespace shardscope
