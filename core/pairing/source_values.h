#pragma once

#include "core/checkpoint/checkpoint.h"
#include "core/model/scales.h"
#include "core/model/sharded_model.h"
#include <deque>
#include <mutex>
#include <set>

namespace shardscope {

using FileSet = std::set<const Path*>;

/// The saved tensors of a source, as a conversion reads them. Any thread may use it.
class SourceValues {
public:
    /// Floating-point weights are cast to `castTo`. If `files` is given, no other file is read: a replica in one of
    /// them takes the place of a slice elsewhere. The model and the set must outlive this object.
    explicit SourceValues(const ShardedModel& model, std::optional<DType> castTo = {}, const FileSet* files = nullptr);

    /// Throws InputError.
    std::shared_ptr<const StoredTensor> locate(std::string_view name) const;
    /// The tensor's type after the conversion. Training state, counters and scales keep their types.
    DType convertedType(const StoredTensor& tensor) const;

private:
    const ShardedModel& m_model;
    std::optional<DType> m_castTo;
    /// Only with a cast.
    Scales m_scales;
    const FileSet* m_files;
    /// Hundreds of experts come from the same two tensors, which may have a slice on each of a thousand ranks.
    mutable std::deque<std::shared_ptr<const StoredTensor>> m_recent;
    mutable std::mutex m_mutex;
};

/// Whether the model's checkpoint has values for this name.
bool isSaved(const ShardedModel& model, std::string_view name);

} // namespace shardscope
