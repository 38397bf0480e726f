#pragma once

#include "core/checkpoint/checkpoint.h"

#include <mutex>

namespace shardscope {

/// Another checkpoint's values under other names. Each tensor is some rows of one of the other's.
class RenamedCheckpoint : public Checkpoint {
public:
    struct Origin {
        std::string name;
        /// Its place along the first dimensions, which the new tensor lacks.
        Shape stacked;
        /// For each run of the next dimension, its rows there and its first row in the new tensor. Empty for all rows.
        std::vector<std::pair<Range, Index>> rows;
        Shape shape;
    };

    RenamedCheckpoint(std::shared_ptr<const Checkpoint> stored, std::map<std::string, Origin, std::less<>> origins);

    StoredTensor locate(std::string_view name) const override;
    std::optional<Checksum> checksumOf(std::size_t file, const std::function<void(double)>& report) const override;

private:
    std::shared_ptr<const StoredTensor> located(const std::string& name) const;
    /// Adds the parts of the slice that the new tensor has.
    void carry(const StoredTensor& stored, const StoredSlice& slice, const Origin& origin,
               std::vector<StoredSlice>& into) const;

    std::shared_ptr<const Checkpoint> m_stored;
    std::map<std::string, Origin, std::less<>> m_origins;
    /// A stack of layers is slow to locate, and serves many tensors.
    mutable std::map<std::string, std::shared_ptr<const StoredTensor>> m_stacks;
    mutable std::mutex m_mutex;
};

} // namespace shardscope
