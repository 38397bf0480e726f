#pragma once

#include "core/convert/output.h"
#include "core/pairing/mapping.h"
#include "core/pairing/source_values.h"

namespace shardscope {

/// Reads the files that were just written with the ordinary reader, and compares every value with the source. It shares
/// no buffer with the copy: it reads the source again. It also compares the source's replicas with each other.
class ReadBack {
public:
    /// The arguments must outlive this object.
    ReadBack(const Output& output, const UnfinishedFiles& files, const SourceValues& source,
             const TensorMapping& mapping);

    /// The tensors must have been flushed, and dropped from the page cache.
    void compare(std::span<const OutputTensor* const> tensors, Index workers, const Progress& progress);
    /// For finished files. It compares the headers, and gives the findings of all comparisons.
    std::vector<Finding> finish(const Progress& progress);

private:
    const Output& m_output;
    const UnfinishedFiles& m_files;
    const SourceValues& m_source;
    const TensorMapping& m_mapping;
    std::map<const OutputTensor*, std::vector<Finding>> m_differences;
    std::mutex m_mutex;
};

} // namespace shardscope
