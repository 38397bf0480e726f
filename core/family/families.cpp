#include "core/family/families.h"

#include "core/base/text.h"
#include "core/family/family_file.h"

#include <algorithm>

namespace shardscope {

std::span<const Family> families()
{
    static const std::vector<Family> all = [] {
        const std::map<std::string_view, std::string_view> files{
#include "families.inc"
        };
        std::vector<Family> read;
        read.reserve(files.size());
        for (const auto& [name, text] : files)
            read.push_back(familyFromJson(parseJson(text)));
        std::ranges::stable_sort(read, {}, [](const Family& family) {
            return std::pair(family.namings.front().order, family.namings.front().rows.size());
        });
        return read;
    }();
    return all;
}

const Family* findFamily(std::string_view modelType)
{
    const std::string wanted = lowerCase(modelType);
    for (const Family& family : families()) {
        if (wanted == family.modelType || (family.namings.front().legacy && wanted == family.modelType + "config"))
            return &family;
    }
    return nullptr;
}

} // namespace shardscope
