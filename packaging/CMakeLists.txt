configure_file(shardscope.1.in shardscope.1 @ONLY)
add_custom_command(OUTPUT shardscope.1.gz COMMAND gzip -9 --no-name --keep --force shardscope.1
                   DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/shardscope.1)
add_custom_target(shardscope_manual DEPENDS shardscope.1.gz)
add_dependencies(shardscope shardscope_manual)

install(FILES ${CMAKE_CURRENT_BINARY_DIR}/shardscope.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/shardscope.1.gz RENAME shardscope-cli.1.gz
        DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES shardscope.desktop DESTINATION ${CMAKE_INSTALL_DATADIR}/applications)
install(FILES org.shardscope.Shardscope.metainfo.xml DESTINATION ${CMAKE_INSTALL_DATADIR}/metainfo)
install(FILES ${PROJECT_SOURCE_DIR}/resources/icon.svg RENAME shardscope.svg
        DESTINATION ${CMAKE_INSTALL_DATADIR}/icons/hicolor/scalable/apps)
set(documents ${CMAKE_INSTALL_DATADIR}/doc/shardscope)
install(FILES copyright ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md
              ${PROJECT_SOURCE_DIR}/CONTRIBUTING.md DESTINATION ${documents})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION ${documents} PATTERN make-images EXCLUDE)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/resources/examples DESTINATION ${documents}/resources)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME shardscope)
set(CPACK_PACKAGE_CONTACT "The Shardscope project")
set(CPACK_PACKAGE_DESCRIPTION
    "Teaches distributed training with a course of animated lessons. Draws the
layouts of MindSpore, JAX, XLA and PyTorch, and estimates the memory and the
traffic of a training step. Checks the checkpoints of many trainers, and
converts them to other devices or to Hugging Face. It needs neither a cluster
nor a framework.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
# The libraries come from the program itself. Qt's X11 and offscreen plugins are in libqt6gui6, which is one of them.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "fonts-inter, fonts-jetbrains-mono, fonts-dejavu-core")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "fonts-noto-cjk | fonts-wqy-microhei, hicolor-icon-theme, qt6-wayland")
include(CPack)
