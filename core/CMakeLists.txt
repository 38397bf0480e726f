shardscope_sources(sources)
add_library(shardscope_core STATIC ${sources})
shardscope_target(shardscope_core)
target_include_directories(shardscope_core SYSTEM PUBLIC ${PROTOZERO_INCLUDE_DIR})
target_link_libraries(shardscope_core PUBLIC $<TARGET_NAME_IF_EXISTS:fmt::fmt> nlohmann_json::nlohmann_json Threads::Threads
                                             ZLIB::ZLIB ${ZSTD_LIBRARY} ${YAML_CPP_LIBRARIES})
target_precompile_headers(shardscope_core PRIVATE ${SHARDSCOPE_COMMON_HEADERS} <nlohmann/json.hpp>)
shardscope_compile_by_folder(shardscope_core)

# The manual's tables are the only list of finding codes.
set(manual ${PROJECT_SOURCE_DIR}/docs/findings.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${manual})
file(READ ${manual} text)
string(REGEX MATCHALL "\n\\| `[a-z`, -]+\\|" first_columns "${text}")
string(REGEX MATCHALL "[a-z-]+" codes "${first_columns}")
list(JOIN codes "\",\n\"" codes)
file(CONFIGURE OUTPUT finding_codes.inc CONTENT "\"${codes}\"\n")
target_include_directories(shardscope_core PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

# The presets are compiled in, so that the command line needs no files.
file(GLOB preset_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/resources/presets/*.json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${preset_files})
foreach(file IN LISTS preset_files)
    cmake_path(GET file STEM name)
    file(READ ${file} text)
    string(APPEND presets "{\"${name}\", R\"json(${text})json\"},\n")
endforeach()
file(CONFIGURE OUTPUT presets.inc CONTENT "${presets}")
