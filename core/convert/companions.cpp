#include "core/convert/companions.h"

#include "core/base/folders.h"

#include <fnmatch.h>

#include <algorithm>

namespace shardscope {
namespace {

struct CompanionKind {
    std::vector<const char*> patterns;
    bool readsText = false;
};

/// The files of one kind belong together, so they all come from one folder.
const std::vector<CompanionKind> kinds{
    {{"tokenizer*.json", "tokenizer*.model*", "special_tokens_map.json", "added_tokens.json", "vocab*.json",
      "vocab.txt", "merges.txt", "*.tiktoken", "tiktoken.model", "tekken.json", "spiece.model", "spm.model",
      "sentencepiece*.model", "*.spm", "bpe.codes", "normalizer.json", "tokenization_*.py", "chat_template.*",
      "additional_chat_templates"},
     true},
    {{"generation_config.json"}},
    {{"*processor_config.json", "*processing_*.py", "feature_extraction_*.py"}},
    {{"modeling_*.py", "configuration_*.py"}},
};

std::vector<Path> foldersOf(const ShardedModel& source, const ShardedModel& target)
{
    std::vector<Path> folders{source.checkpoint->path, source.checkpoint->path / "huggingface", source.path};
    for (const ShardedModel* side : {&source, &target}) {
        if (side->configuration && !side->configuration->pretrainedPath.empty())
            folders.push_back(side->configuration->pretrainedPath.parent_path() / "");
    }
    std::ranges::replace(folders, Path(), Path("."));
    std::erase_if(folders, [&](const Path& folder) { return !isFolder(folder); });
    return folders;
}

std::map<Path, Path> filesOf(const CompanionKind& kind, const Path& folder)
{
    const auto matches = [&](const Path& entry) {
        return std::ranges::any_of(
            kind.patterns, [&](const char* pattern) { return ::fnmatch(pattern, entry.filename().c_str(), 0) == 0; });
    };
    const Listing listing = listFolder(folder);
    std::map<Path, Path> files;
    for (const Path& file : listing.files) {
        if (matches(file))
            files.emplace(file.filename(), file);
    }
    for (const Path& inner : listing.folders) {
        if (matches(inner)) {
            for (const Path& file : listFolder(inner).files)
                files.emplace(inner.filename() / file.filename(), file);
        }
    }
    return files;
}

} // namespace

Companions companionsOf(const ShardedModel& source, const ShardedModel& target)
{
    const std::vector<Path> folders = foldersOf(source, target);
    Companions companions;
    for (const CompanionKind& kind : kinds) {
        std::map<Path, Path> files;
        for (auto folder = folders.begin(); folder != folders.end() && files.empty(); ++folder)
            files = filesOf(kind, *folder);
        companions.hasTokenizer = companions.hasTokenizer || (kind.readsText && !files.empty());
        companions.files.merge(files);
    }
    return companions;
}

} // namespace shardscope
