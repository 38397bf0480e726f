shardscope_sources(sources)
add_library(shardscope_core STATIC ${sources})
shardscope_target(shardscope_core)
target_include_directories(shardscope_core SYSTEM PUBLIC ${PROTOZERO_INCLUDE_DIR})
target_link_libraries(shardscope_core PUBLIC fmt::fmt nlohmann_json::nlohmann_json Threads::Threads ZLIB::ZLIB)
target_precompile_headers(shardscope_core PRIVATE ${SHARDSCOPE_COMMON_HEADERS})
# With optimisation g++ 12 sees an impossible length in std::string::insert.
set_source_files_properties(base/text.cpp PROPERTIES COMPILE_OPTIONS
                            "$<$<CXX_COMPILER_ID:GNU>:-Wno-stringop-overflow;-Wno-array-bounds>")
shardscope_compile_quickly("graph|notation|scene")
