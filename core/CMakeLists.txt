shardscope_sources(sources)
add_library(shardscope_core STATIC ${sources})
shardscope_target(shardscope_core)
target_include_directories(shardscope_core SYSTEM PUBLIC ${PROTOZERO_INCLUDE_DIR})
target_link_libraries(shardscope_core PUBLIC fmt::fmt nlohmann_json::nlohmann_json Threads::Threads ZLIB::ZLIB)
target_precompile_headers(shardscope_core PRIVATE ${SHARDSCOPE_COMMON_HEADERS})
# With optimisation g++ 12 sees impossible lengths inside std::string.
target_compile_options(shardscope_core PRIVATE "$<$<CXX_COMPILER_ID:GNU>:-Wno-stringop-overflow;-Wno-array-bounds>")
shardscope_compile_quickly("graph|notation|scene")

# These folders compile as one file each, in half the time. Private names must therefore differ within a folder.
set_target_properties(shardscope_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
foreach(folder base check formats layout model plan)
    file(GLOB files ${folder}/*.cpp)
    set_source_files_properties(${files} PROPERTIES UNITY_GROUP ${folder})
endforeach()
