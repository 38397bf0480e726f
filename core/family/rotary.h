#pragma once

#include "core/family/job_settings.h"

namespace shardscope {

/// The rotary settings that transformers takes from a config.json, whichever of its spellings the file has.
/// They are the members of rope_parameters.
Json rotaryOf(const Json& config);

/// Gives the config.json the rotary positions that the job builds. Throws InputError for a wrong value.
void writeRotary(Json& config, JobSettings& job);

} // namespace shardscope
