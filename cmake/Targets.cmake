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

# Compiles each folder of the target as one file, in half the time. Private names must therefore differ within a folder.
function(shardscope_compile_by_folder target)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
    get_target_property(files ${target} SOURCES)
    foreach(file IN LISTS files)
        cmake_path(GET file PARENT_PATH folder)
        cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
        string(MAKE_C_IDENTIFIER ${folder} group)
        set_source_files_properties(${file} PROPERTIES UNITY_GROUP ${group})
    endforeach()
endfunction()
