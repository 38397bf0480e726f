#include "core/pairing/source_values.h"
#include "core/base/cast.h"
#include "core/model/names.h"
#include "core/model/saved_values.h"
#include <algorithm>

namespace shardscope {
namespace {

void keepToFiles(StoredTensor& tensor, const FileSet& files)
{
    std::erase_if(tensor.replicas, [&](const StoredSlice& replica) { return !files.contains(replica.file); });
    for (StoredSlice& slice : tensor.slices) {
        if (files.contains(slice.file))
            continue;
        slice.file = nullptr;
        if (const auto twin = std::ranges::find(tensor.replicas, slice.region, &StoredSlice::region);
            twin != tensor.replicas.end()) {
            slice = std::move(*twin);
            tensor.replicas.erase(twin);
        }
    }
}

} // namespace

SourceValues::SourceValues(const ShardedModel& model, std::optional<DType> castTo, const FileSet* files)
    : m_model(model)
    , m_castTo(castTo)
    , m_scales(castTo ? scalesOf(model) : Scales())
    , m_files(files)
{
}

std::shared_ptr<const StoredTensor> SourceValues::locate(std::string_view name) const
{
    const std::scoped_lock lock(m_mutex);
    if (const auto known = std::ranges::find(m_recent, name, &StoredTensor::name); known != m_recent.end())
        return *known;
    StoredTensor tensor = locateTensor(m_model, name);
    if (m_files)
        keepToFiles(tensor, *m_files);
    if (m_recent.size() == 4)
        m_recent.pop_front();
    return m_recent.emplace_back(std::make_shared<const StoredTensor>(std::move(tensor)));
}

DType SourceValues::convertedType(const StoredTensor& tensor) const
{
    if (!m_castTo || !isCastable(tensor.dtype) || isKnownState(tensor.name) || m_scales.contains(tensor.name))
        return tensor.dtype;
    const Parameter* listed = m_model.find(tensor.name);
    const bool counts = checkedProduct(tensor.shape) == 1 && isCounterName(tensor.name);
    return counts || (listed && listed->role != Role::Weight) ? tensor.dtype : *m_castTo;
}

bool isSaved(const ShardedModel& model, std::string_view name)
{
    const Parameter* listed = model.find(name);
    return model.checkpoint->holds(name) && (!listed || listed->storage != Storage::Absent);
}

} // namespace shardscope
