cmake_minimum_required(VERSION 3.25)
project(Shardscope VERSION 0.1.0 DESCRIPTION "See how tensors are sharded over devices" LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_AUTOGEN_ORIGIN_DEPENDS OFF)

option(BUILD_TESTING "Build the tests" OFF)
option(SHARDSCOPE_CORE_ONLY "Build only the core library and its tests" OFF)

include(GNUInstallDirs)
include(cmake/Targets.cmake)

find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)
add_subdirectory(core)

if(NOT SHARDSCOPE_CORE_ONLY)
    find_package(Qt6 6.4 REQUIRED COMPONENTS Widgets Concurrent Svg PrintSupport)
    find_package(CLI11 REQUIRED)
    add_subdirectory(ui)
    add_subdirectory(app)
    add_subdirectory(packaging)
endif()

if(BUILD_TESTING)
    enable_testing()
    add_subdirectory(tests)
endif()
