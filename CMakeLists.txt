cmake_minimum_required(VERSION 3.18)
file(STRINGS pipeline/kinegate.h version REGEX "^#define KG_VERSION_STRING ")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(kinegate VERSION ${version} LANGUAGES C
  DESCRIPTION "Streaming video motion analyser")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
option(KG_WERROR "Treat warnings in the source as errors" OFF)
set(KG_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
# What is installed finds the same FFmpeg as what was built, wherever that is.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
include_directories(${PROJECT_SOURCE_DIR})
add_compile_definitions(_GNU_SOURCE)
# Nothing reads errno or floating-point flags after arithmetic, and both stop loops vectorising.
add_compile_options(-fno-math-errno -fno-trapping-math)
if(KG_SANITIZE)
  add_compile_options(-fsanitize=${KG_SANITIZE} -fno-sanitize-recover=all -g1 -O1)
  add_link_options(-fsanitize=${KG_SANITIZE})
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
include(GNUInstallDirs)
include(cmake/helpers.cmake)

foreach(folder common models config io pipeline)
  add_subdirectory(${folder})
endforeach()
include(cmake/library.cmake)
add_subdirectory(pipeline/cli)
include(cmake/install.cmake)
include(cmake/package.cmake)

enable_testing()
add_subdirectory(python)
if(NOT SKBUILD) # A wheel needs no tests.
  add_subdirectory(tests)
endif()
