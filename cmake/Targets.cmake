# Gives a target the project's warnings, and includes that start at the repository's root.
function(shardscope_target target)
    target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR})
    # Aggregates are filled by designated initializers, which leave the other fields at their defaults on purpose.
    target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wno-missing-field-initializers)
    if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
        # With optimisation g++ 12 reports these inside std::string and std::optional.
        target_compile_options(${target} PRIVATE -Wno-restrict -Wno-maybe-uninitialized)
    else()
        # clang reports this inside the std::stable_sort of libstdc++ 12.
        target_compile_options(${target} PRIVATE -Wno-deprecated-declarations)
    endif()
endfunction()

# Every source below the current folder belongs to its target.
macro(shardscope_sources variable)
    file(GLOB_RECURSE ${variable} CONFIGURE_DEPENDS *.cpp *.h)
endmacro()

set(SHARDSCOPE_COMMON_HEADERS
    <algorithm> <filesystem> <functional> <map> <memory> <numeric> <optional> <ranges> <set> <span> <string>
    <unordered_map> <vector> <fmt/format.h> <fmt/ranges.h>)

# Compiles the sources that match with light optimisation. Their speed does not show, and -O2 would double the build.
function(shardscope_compile_quickly pattern)
    file(GLOB_RECURSE files RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
    list(FILTER files INCLUDE REGEX "^(${pattern})")
    set_property(SOURCE ${files} APPEND PROPERTY COMPILE_OPTIONS "$<$<AND:$<CONFIG:Release>,$<CXX_COMPILER_ID:GNU>>:-Og>")
endfunction()
