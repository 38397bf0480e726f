#pragma once

#include "core/base/finding.h"
#include "core/base/sizes.h"

#include <nlohmann/json.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace shardscope {

using Json = nlohmann::json;

// All of these throw InputError. `what` names the value for the user, as in "dev_matrix".

/// The whole document, within the limits of readJson().
Json parseJson(std::string_view text);
/// Bytes that are not UTF-8 become U+FFFD. A negative indent gives one compact line.
std::string jsonText(const Json& value, int indent = -1);

/// Python writes Infinity, -Infinity and NaN, which JSON lacks. They are read as marked strings.
Json parsePythonJson(std::string_view text);
/// Indented, and with those three words as Python writes them.
std::string pythonJsonText(const Json& value);

const Json& jsonMember(const Json& object, std::string_view key, std::string_view what);
/// Null where the key is absent or its value is null.
const Json* optionalMember(const Json& object, std::string_view key);
Index jsonInteger(const Json& value, std::string_view what);
std::vector<Index> jsonIntegers(const Json& value, std::string_view what);
std::string jsonString(const Json& value, std::string_view what);
std::vector<std::string> jsonStrings(const Json& value, std::string_view what);
// These return the value itself.
const Json& jsonList(const Json& value, std::string_view what);
const Json& jsonObject(const Json& value, std::string_view what);

/// Puts the members of `over` into `base`. Two objects under one key are merged in the same way.
void overlay(Json& base, const Json& over);

Json findingJson(const Finding& finding);

} // namespace shardscope
