#include "core/family/families.h"

#include "core/base/text.h"
#include "core/family/family_file.h"
#include "core/formats/file_kind.h"
#include "core/formats/yaml.h"

#include <algorithm>
#include <list>
#include <mutex>

namespace shardscope {
namespace {

struct UsersFamilies {
    std::mutex mutex;
    std::list<Family> all;
    std::map<std::string, const Family*> byType;
};

UsersFamilies& usersFamilies()
{
    static UsersFamilies known;
    return known;
}

} // namespace

bool Family::isCutByTp(const WeightRow& row) const
{
    const std::string& name = row.alwaysJoined ? row.joinedName : row.pieces.front().name;
    return (row.split == Split::Rows || row.split == Split::Columns)
           && std::ranges::none_of(wholeInPlan, [&](const std::string& start) { return name.starts_with(start); });
}

std::span<const Family> families()
{
    static const std::vector<Family> all = [] {
        std::vector<Family> read = builtInFamilies();
        std::ranges::stable_sort(read, {}, [](const Family& family) {
            return std::tuple(family.computesWith.is_null(), family.namings.front().order,
                              family.namings.front().rows.size());
        });
        return read;
    }();
    return all;
}

const Family* findFamily(std::string_view modelType)
{
    const std::string wanted = lowerCase(modelType);
    UsersFamilies& own = usersFamilies();
    if (const std::scoped_lock lock(own.mutex); own.byType.contains(wanted))
        return own.byType.at(wanted);
    const auto found = std::ranges::find_if(families(), [&](const Family& family) {
        return wanted == family.modelType || (!wanted.empty() && wanted == lowerCase(family.legacyType));
    });
    return found == families().end() ? nullptr : &*found;
}

const Family& familyOfScene(const Json& file)
{
    UsersFamilies& own = usersFamilies();
    const std::scoped_lock lock(own.mutex);
    if (const auto known = std::ranges::find(own.all, file, &Family::file); known != own.all.end())
        return *known;
    Family& family = own.all.emplace_back(familyFromJson(file));
    family.file = file;
    return family;
}

bool isFamilyFile(const Path& file)
{
    try {
        const Json json = parseJson(InputFile(file).readAll(limits::configurationBytes));
        return json.contains("model_type") && (json.contains("namings") || json.contains("like"));
    } catch (const InputError&) {
        return false;
    }
}

const Family& addFamily(const Path& file)
{
    const Family* family = namingFile(
        file, [&] { return &familyOfScene(parseJson(InputFile(file).readAll(limits::configurationBytes))); });
    UsersFamilies& own = usersFamilies();
    const std::scoped_lock lock(own.mutex);
    return *(own.byType[family->modelType] = family);
}

} // namespace shardscope
