# The Debian package: cpack --config build/CPackConfig.cmake

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_PACKAGE_CONTACT "The kinegate authors")
set(CPACK_PACKAGE_DESCRIPTION "kinegate gives a vector and a confidence for every 8x8 cell of a video or a
live camera, predicts each next frame, and turns both into camera motion,
moving objects, events and annotated video. This package has the program,
the C library with its header, the Python module, and the manual.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION video)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY >=)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

# dpkg-shlibdeps cannot see the two libraries that are loaded on demand. The font is compiled in.
foreach(name libavfilter libavdevice)
  string(REGEX MATCH "^[0-9]+" major ${LIBAV_OPTIONAL_${name}_VERSION})
  list(APPEND loaded_on_demand ${name}${major})
endforeach()
list(JOIN loaded_on_demand ", " CPACK_DEBIAN_PACKAGE_DEPENDS)
# For ffplay, which shows the preview, for verifying TLS, and for the Python module.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ffmpeg, ca-certificates, python3-numpy")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, parallel")

include(CPack)
