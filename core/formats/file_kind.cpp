#include "core/formats/file_kind.h"

#include "core/base/text.h"
#include "core/formats/wire.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>

namespace shardscope {
namespace {

using namespace std::string_view_literals;

/// Weights and groups both begin with a record of a name and a message. Only a tensor's message has a string.
FileKind kindOfNamedRecord(std::string_view head)
{
    try {
        WireCursor cursor(head);
        if (cursor.field().key != bytesField(1))
            return FileKind::Unknown;
        const WireCursor::Field name = cursor.field();
        if (name.key != bytesField(1))
            return FileKind::Unknown;
        cursor.take(name.value);
        const WireCursor::Field body = cursor.field();
        if (body.key != bytesField(2))
            return body.key == bytesField(3) ? FileKind::WeightProto : FileKind::Unknown;
        for (const Index start = cursor.offset(); cursor.offset() - start < body.value;) {
            if (cursor.offset() > kindBytes / 2)
                break;
            const WireCursor::Field field = cursor.field();
            if (field.key == bytesField(2))
                return FileKind::WeightProto;
            if (field.key == bytesField(1))
                cursor.take(std::min(field.value, cursor.left()));
        }
        return FileKind::GroupInfo;
    } catch (const protozero::exception&) {
        return FileKind::Unknown;
    }
}

std::optional<std::string> headOf(const Path& path)
{
    try {
        return InputFile(path).read(0, kindBytes);
    } catch (const InputError&) {
        return std::nullopt;
    }
}

} // namespace

FileKind kindOfFile(const Path& path)
{
    const std::optional<std::string> head = headOf(path);
    return head ? kindOf(*head) : FileKind::Unknown;
}

bool isMeantAsStrategy(const Path& path)
{
    const std::string head = headOf(path).value_or("");
    std::string name = lowerCase(path.stem().string());
    name.erase(name.find_last_not_of("0123456789_-") + 1);
    return name.ends_with("strategy") || name.ends_with("strategy_rank")
           || std::ranges::any_of(std::array{"current_stage", "parallel_layout_item", "parallel_strategy_item",
                                             "state_dict_metadata", "storage_data"},
                                  [&](const char* key) {
                                      return head.find(fmt::format("\"{}\":", key)) != std::string::npos
                                             || head.find(fmt::format("\"{}\" :", key)) != std::string::npos;
                                  });
}

void refuseReplacingModelFile(const Path& output)
{
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(output, ignored))
        return;
    const std::string name = lowerCase(output.filename().string());
    const std::string head = headOf(output).value_or("");
    const FileKind kind = kindOf(head);
    const auto endings = {".ckpt", ".safetensors", ".pb", ".index.json", "param_name_map.json", "_iteration.txt"};
    // A scene or a graph may have any name.
    const bool own =
        head.find("\"shardscope_scene\"") != std::string::npos || head.find("\"tensors\"") != std::string::npos;
    const bool json = (kind == FileKind::Json || name.ends_with(".json")) && !own;
    if (std::ranges::any_of(endings, [&](const char* ending) { return name.ends_with(ending); })
        || (json && (name == "meta.json" || name == "metadata.json" || isMeantAsStrategy(output)))
        || (kind != FileKind::Json && kind != FileKind::Empty && kind != FileKind::Unknown))
        throw fileError(output, "output-is-input",
                        "is a strategy or a part of a checkpoint. Such files are never overwritten",
                        "Choose another name.");
}

FileKind kindOf(std::string_view head)
{
    if (head.empty())
        return FileKind::Empty;
    if (head.size() > 8 && head.substr(4, 5) == "\0\0\0\0{"sv)
        return FileKind::Safetensors;
    if (head.substr(1, 3) == "\x5e\x3a\x7f" && "\xd8\xd9\xda"sv.find(head[0]) != std::string_view::npos)
        return FileKind::Encrypted;
    if (head[0] == '\x08')
        return FileKind::StrategyProto;
    if (head[0] == '\x12')
        return FileKind::GroupInfo;
    if (const FileKind kind = kindOfNamedRecord(head); kind != FileKind::Unknown)
        return kind;
    const std::size_t first = head.find_first_not_of(" \t\r\n", head.starts_with("\xef\xbb\xbf") ? 3 : 0);
    if (first == std::string_view::npos)
        return FileKind::Empty;
    return head[first] == '{' ? FileKind::Json : FileKind::Unknown;
}

void addRemedy(Finding& finding)
{
    if (finding.remedy.empty())
        finding.remedy = finding.code == "file-unreadable"
                             ? "Check the path and its permissions."
                             : "Check that it is the file that the job wrote, whole and unedited.";
}

InputError wrongKind(std::string_view head, std::string_view expected)
{
    const auto instead = [&](std::string_view found, std::string remedy = {}) {
        return InputError("file-wrong-kind", fmt::format("{}, not {}", found, expected), std::move(remedy));
    };
    switch (kindOf(head)) {
    case FileKind::Empty:
        return {"file-empty", "is empty",
                "The job may have stopped before it wrote the file, or the disk was full. Write or copy it again."};
    case FileKind::Encrypted:
        return {"file-encrypted", "holds encrypted weights. Without the key, not even their names can be read",
                "Load it in MindSpore with dec_key and save it again without enc_key."};
    case FileKind::WeightProto:
    case FileKind::Safetensors:
        return instead("holds weights", "Weight files have no layouts. Open the file that strategy_ckpt_save_file "
                                        "names, and pass the folder of weights with --weights.");
    case FileKind::StrategyProto:
        return instead("is a strategy file");
    case FileKind::GroupInfo:
        return instead("is a group-info file");
    case FileKind::Json:
        return instead("is JSON");
    case FileKind::Unknown:
        break;
    }
    if (head.starts_with("\xff\xfe") || head.starts_with("\xfe\xff"))
        return instead("is UTF-16 text", "Save it as UTF-8.");
    std::string start(head.substr(0, 24));
    std::ranges::replace_if(start, [](unsigned char byte) { return byte < ' ' || byte > '~'; }, '.');
    return instead(fmt::format("begins with \"{}\", which is no format that Shardscope knows", start));
}

} // namespace shardscope
