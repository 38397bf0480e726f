#include "core/training/model_states.h"

#include <algorithm>

namespace shardscope {
namespace {

constexpr std::array stateRoles{Role::Weight, Role::OptimizerState, Role::Gradient};

double shardedCount(double dense, double experts, const ZeroShards& shards)
{
    return dense / real(shards.dense) + experts / real(shards.experts);
}

void addAdapters(StageStates& stage, double zeroShare)
{
    for (const Role role : stateRoles) {
        const double bytes = adapterBytes(role) * stage.trained();
        const double frozen = role == Role::Weight ? 1 : 0;
        stage.states[role] = frozen * stage.states[role] + bytes * (zeroShards(stage.likeZero, role) ? zeroShare : 1);
        stage.unshardedStates[role] = frozen * stage.unshardedStates[role] + bytes;
    }
    stage.perParameter[Role::Gradient] = adapterBytes(Role::Gradient);
}

void countOwnStates(const TrainedModel& model, const Setup& setup, const StageContent& content,
                    const StoredStage& stored, StageStates& stage)
{
    stage.states = stored.states;
    stage.unshardedStates = stored.unsharded;
    if (stored.isSharded)
        stage.likeZero = model.run->shardsGradients ? 2 : 1;
    // Only a pipeline lists its gradients, but every job computes them. They are whole only while they add up.
    if (stored.states[Role::Gradient] == 0) {
        const bool sharded = stage.likeZero == 2 || (stored.isSharded && setup.runsOnePass());
        const double whole = stage.perParameter[Role::Gradient] * stage.parameters();
        stage.states[Role::Gradient] = sharded ? stage.states[Role::Weight] : whole;
        stage.unshardedStates[Role::Gradient] = sharded ? stage.unshardedStates[Role::Weight] : whole;
    }
    // MindSpore keeps the gathered weights, in the type of the activations, until the backward pass is over.
    stage.keepsGathered = stored.isSharded;
    stage.gatheredParameters = stored.isSharded ? stage.parameters() : 0;
    if (const double again = gatheredAgain(setup, content, stage); again > 0)
        stage.gatheredParameters -= again - again / real(setup.recomputedLayers(content.index, content.layerCount));
    stage.updated = stage.trained() * stage.states[Role::Weight] / std::max(1.0, stage.unshardedStates[Role::Weight]);
    if (setup.adapters)
        addAdapters(stage, 1);
}

void countGathered(const TrainedModel& model, const Setup& setup, const Habits& habits, const StageContent& content,
                   StageStates& stage)
{
    const bool isDynamic = setup.followsJob && model.job.trainer == Trainer::Dynamic;
    const bool inPipeline = setup.degrees.pp > 1 && habits.keepsGathered;
    stage.keepsGathered = isDynamic ? model.job.keepsGathered : inPipeline;
    stage.gatheredBytes = isDynamic ? stage.perParameter[Role::Weight] : setup.activationBytes;
    // The layer in use, and the next one.
    stage.gatheredParameters = real(std::min<Index>(2, content.layerCount)) * content.largestLayer(setup.degrees)
                               + (habits.keepsGathered ? content.inEnds.onDevice(setup.degrees) : 0);
    if (stage.keepsGathered)
        stage.gatheredParameters = stage.parameters();
}

void countZeroStates(const TrainedModel& model, const Setup& setup, const Habits& habits, const StageContent& content,
                     StageStates& stage)
{
    const ZeroShards shards = zeroShardsOf(model, setup);
    const double sharded = shardedCount(stage.denseParameters, stage.expertParameters, shards);
    stage.likeZero = *setup.zero;
    // A frozen weight needs no f32 copy.
    if (setup.adapters && !setup.followsJob)
        stage.perParameter[Role::Weight] = 2;
    for (const Role role : stateRoles)
        stage.states[role] = stage.perParameter[role] * (zeroShards(*setup.zero, role) ? sharded : stage.parameters());
    const double trained = shardedCount(stage.denseTrained, stage.expertTrained, shards);
    stage.updated = setup.zero > 0 ? trained : stage.trained();
    if (setup.adapters)
        addAdapters(stage, trained / std::max(1.0, stage.trained()));
    // With nothing to gather, f32 weights still have their 16-bit copies until the backward pass.
    stage.keepsGathered = sharded == stage.parameters() && !setup.followsJob && stage.perParameter[Role::Weight] > 2;
    stage.gatheredParameters = stage.keepsGathered ? stage.parameters() : 0;
    if (setup.zero < 3 || sharded == stage.parameters())
        return;
    countGathered(model, setup, habits, content, stage);
    stage.addsWholeGradients = setup.degrees.pp > 1 && habits.keepsGathered;
    if (stage.addsWholeGradients)
        stage.states[Role::Gradient] += stage.perParameter[Role::Gradient] * stage.trained();
}

} // namespace

ZeroShards zeroShardsOf(const TrainedModel& model, const Setup& setup)
{
    const Degrees& degrees = setup.degrees;
    const Index sharded = setup.shardedDp() * degrees.cp;
    const bool hasOwnSize = setup.followsJob && model.job.denseShard > 0;
    return {hasOwnSize ? model.job.denseShard : sharded,
            std::max<Index>(1, sharded * degrees.tp / (degrees.ep * degrees.etp))};
}

RoleAmounts bytesPerParameter(const TrainedModel& model, const Setup& setup, const Habits& habits, Index zero)
{
    RoleAmounts bytes = habits.bytesPerParameter(zero);
    if (!setup.followsJob)
        return bytes;
    if (model.stored) {
        for (const Role role : stateRoles)
            bytes[role] = model.stored->whole()[role] / static_cast<double>(model.parameters);
        if (bytes[Role::Gradient] == 0)
            bytes[Role::Gradient] = bytes[Role::Weight];
    } else {
        bytes[Role::Weight] = model.job.dtype ? real(model.job.dtype->bytes) : 4;
        bytes[Role::OptimizerState] = 0;
    }
    // Where no state is listed, Adam has two moments, and a 32-bit copy of a 16-bit weight.
    if (bytes[Role::OptimizerState] == 0)
        bytes[Role::OptimizerState] = bytes[Role::Weight] > 3 ? 8 : 12;
    return bytes;
}

double gatheredAgain(const Setup& setup, const StageContent& stage, const StageStates& states)
{
    if (setup.zero || states.likeZero == 0 || !setup.recomputation.gathersAgain || stage.layerCount == 0)
        return 0;
    return stage.inLayers.onDevice(setup.degrees) * real(setup.recomputedLayers(stage.index, stage.layerCount))
           / real(stage.layerCount);
}

StageStates statesOf(const TrainedModel& model, const Setup& setup, const Habits& habits, const StageContent& content,
                     const StoredStage* stored)
{
    const Degrees& degrees = setup.degrees;
    StageStates stage{
        .denseParameters = stored ? stored->denseParameters
                                  : content.inLayers.denseShare(degrees) + content.inEnds.denseShare(degrees),
        .expertParameters = stored ? stored->expertParameters
                                   : content.inLayers.expertShare(degrees) + content.inEnds.expertShare(degrees),
        .perParameter = bytesPerParameter(model, setup, habits, setup.zero.value_or(0)),
        .gatheredBytes = setup.activationBytes};
    stage.denseTrained = setup.adapters ? content.inAdapters.denseShare(degrees) : stage.denseParameters;
    stage.expertTrained = setup.adapters ? content.inAdapters.expertShare(degrees) : stage.expertParameters;
    if (stored && !setup.zero)
        countOwnStates(model, setup, content, *stored, stage);
    else
        countZeroStates(model, setup, habits, content, stage);
    if (setup.followsJob && model.job.offloadsState)
        stage.states[Role::OptimizerState] = 0;
    if (habits.freesGradients && setup.runsOnePass())
        stage.lateGradients = stage.states[Role::Gradient];
    const bool reducesByLayer =
        stage.states[Role::Gradient] < 0.99 * stage.perParameter[Role::Gradient] * stage.trained();
    if (!setup.adapters && (reducesByLayer || stage.addsWholeGradients))
        stage.reduceBuffers =
            habits.reduceBytes * std::max(content.largestLayer(degrees), content.inEnds.onDevice(degrees));
    return stage;
}

} // namespace shardscope
