#pragma once

#include "core/base/files.h"

namespace shardscope::fuzz {

/// Each target defines this. An InputError is a proper answer; any other exception is a fault.
void readInput(std::string_view bytes);

/// For readers that take a path: a file with these bytes, which the next call replaces.
Path fileWith(std::string_view bytes, std::string_view name);

/// Removes the text up to the next "|", and that bar. Returns the text.
std::string takeField(std::string_view& text);

/// Ends the run, so that the fuzzer keeps the input.
void require(bool condition, std::string_view complaint);

} // namespace shardscope::fuzz
