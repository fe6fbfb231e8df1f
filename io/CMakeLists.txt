pkg_check_modules(LIBAV REQUIRED IMPORTED_TARGET
  libavformat>=59.27 libavcodec libavutil libswscale libswresample)
# Only their headers: optional.c loads these two when an input needs them.
pkg_check_modules(LIBAV_OPTIONAL REQUIRED libavfilter libavdevice)
pkg_check_modules(MOSQUITTO REQUIRED IMPORTED_TARGET libmosquitto>=2.0)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)
pkg_check_modules(STACKS REQUIRED IMPORTED_TARGET libtiff-4>=4.5 expat jansson)

kg_library(kg_io *.c */*.c read/tiff/*.c)
target_link_libraries(kg_io PUBLIC kg_common PkgConfig::LIBAV PkgConfig::STACKS
  PRIVATE PkgConfig::MOSQUITTO PkgConfig::ZLIB ${CMAKE_DL_LIBS})
target_include_directories(kg_io SYSTEM PRIVATE ${LIBAV_OPTIONAL_INCLUDE_DIRS})
