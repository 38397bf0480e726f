#pragma once

#include "core/pairing/mindspore/asked_ranks.h"
#include "core/pairing/model_pair.h"
#include "core/pairing/needs.h"
#include "core/report/facts.h"
#include "core/report/table.h"

namespace shardscope {

/// The source files that target ranks need, as `needs` and the Convert page show them. The pair must outlive it.
/// It remembers what it has worked out, so each thread needs its own.
class NeedsReport {
public:
    NeedsReport(const ModelPair& pair, const Measure& measure);

    /// The ranks that MindSpore asks for. None if it raises an error, or cannot be given these models.
    std::optional<std::vector<Rank>> asked(Rank target);
    std::vector<Rank> enough(Rank target) { return m_needs.enough(target); }
    /// Why MindSpore gives no list, or a wrong one.
    std::span<const Finding> refusals() const;
    /// The error about tensors that the lists do not cover, if there are any.
    std::optional<Finding> omission() const;

    Table table(Range targets);
    /// For one rank, with the reasons and with the files that could replace a lost one.
    Facts facts(Rank target);

private:
    const ModelPair& m_pair;
    Measure m_measure;
    Needs m_needs;
    std::optional<AskedRanks> m_asked;
};

} // namespace shardscope
