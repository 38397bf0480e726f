# The static shardscope-cli with its manual, for hosts on which nothing can be installed.
install(FILES README.md LICENSE DESTINATION .)
install(DIRECTORY docs DESTINATION . PATTERN make-images EXCLUDE)
# The program contains these libraries, so their licences go with it.
foreach(package libc6 libstdc++6 libcli11-dev libfmt-dev libprotozero-dev libyaml-cpp-dev libzstd-dev nlohmann-json3-dev zlib1g-dev)
    file(REAL_PATH /usr/share/doc/${package}/copyright licence)
    install(FILES ${licence} RENAME ${package}.txt DESTINATION licences OPTIONAL)
endforeach()

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME shardscope-cli-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
include(CPack)
