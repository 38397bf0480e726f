#pragma once

#include "core/layout/mindspore_layout.h"
#include "tests/support/support.h"

#include <map>

namespace shardscope::test {

struct Entry {
    std::string name;
    MindSporeLayout layout;
    Shape shape;
    Index stage = 0;
};

struct Tensor {
    std::string name;
    Shape shape;
    std::vector<float> values;
    std::string type = "Float32";
};

struct ProtoOptions {
    /// Whether names get their stage in front.
    bool merged = false;
    bool packed = false;
    bool optimizerFields = true;
    bool offsets = true;
    Index saveCounter = 1;
    /// The stage that operators claim, in place of their parameter's.
    std::optional<Index> claimedStage;
};

// Files as MindSpore writes them. Every entry gets an operator.
std::string strategyProto(const std::vector<Entry>& entries, const ProtoOptions& options = {});
std::string strategyJson(const std::vector<Entry>& entries, bool merged = false);
std::string groupInfo(const std::vector<Rank>& group, const std::vector<Rank>& standIns);
/// Payloads of more than `recordBytes` go on in further records.
std::string checkpointProto(const std::vector<Tensor>& tensors, std::size_t recordBytes = 1 << 29);
std::string safetensors(const std::vector<Tensor>& tensors, const Json& metadata = {});

MindSporeLayout flatLayout(std::vector<Index> devMatrix, const std::vector<Index>& tensorMap);

/// Values that tell the tensor's name and each element's place.
Tensor wholeTensorOf(const Entry& entry);
/// What each global rank saves.
std::map<Rank, std::vector<Tensor>> slicesOf(const std::vector<Entry>& entries);
/// Writes `folder`/rank_N/`name`, in the container that the name's suffix says, and returns the folder.
Path writeRanks(const Scratch& scratch, const std::string& folder, const std::map<Rank, std::vector<Tensor>>& ranks,
                const std::string& name = "net-1_10.ckpt");

std::string bytesOf(const std::vector<float>& values);

} // namespace shardscope::test
