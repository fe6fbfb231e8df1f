pkg_check_modules(CMOCKA IMPORTED_TARGET cmocka)
if(NOT CMOCKA_FOUND)
  message(STATUS "cmocka is missing, so the tests are left out")
  return()
endif()

kg_library(kg_test_support support/*.c)
target_link_libraries(kg_test_support PUBLIC kg_pipeline PkgConfig::CMOCKA)
target_compile_definitions(kg_test_support PUBLIC
  KINEGATE="${PROJECT_BINARY_DIR}/kinegate" SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")

file(GLOB tests CONFIGURE_DEPENDS */test_*.c)
foreach(path ${tests})
  get_filename_component(name ${path} NAME_WE)
  add_executable(${name} ${path})
  kg_strict_warnings(${name})
  target_link_libraries(${name} PRIVATE kg_test_support)
  add_dependencies(${name} kinegate)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 900 ENVIRONMENT
    "OPENBLAS_NUM_THREADS=1;TSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/thread_suppressions.txt")
endforeach()

if(KG_SANITIZE MATCHES "address|thread") # These have an allocator of their own.
  target_compile_definitions(test_allocations PRIVATE KG_SANITIZED)
endif()
if(TARGET kinegate_python AND NOT KG_SANITIZE) # For the manual's examples.
  add_dependencies(test_docs kinegate_python)
  target_compile_definitions(test_docs PRIVATE PYTHON_FOLDER="${PROJECT_BINARY_DIR}/python")
endif()

foreach(function malloc calloc realloc strdup av_malloc av_mallocz av_frame_alloc av_packet_alloc
    avcodec_alloc_context3 av_frame_get_buffer)
  target_link_options(test_out_of_memory PRIVATE LINKER:--wrap=${function})
endforeach()

# The example is built as a user builds it: on the shared library, with no other header in reach.
add_executable(example_push ${PROJECT_SOURCE_DIR}/samples/push.c)
kg_strict_warnings(example_push)
set_target_properties(example_push PROPERTIES INCLUDE_DIRECTORIES "" COMPILE_DEFINITIONS "")
target_link_libraries(example_push PRIVATE kinegate_shared)
add_dependencies(test_install example_push installable)
target_compile_definitions(test_install PRIVATE BUILD_FOLDER="${PROJECT_BINARY_DIR}" CMAKE="${CMAKE_COMMAND}")

# bench/NAME.c becomes the program bench_NAME.
file(GLOB benchmarks CONFIGURE_DEPENDS bench/*.c)
foreach(path ${benchmarks})
  get_filename_component(name ${path} NAME_WE)
  add_executable(bench_${name} ${path})
  kg_strict_warnings(bench_${name})
  target_link_libraries(bench_${name} PRIVATE kg_pipeline)
endforeach()

# fuzz/NAME.c becomes fuzz_NAME in a build by Clang with -DKG_SANITIZE=fuzzer-no-link,address.
# Any other build only compiles it, so that it cannot rot.
file(GLOB fuzzers CONFIGURE_DEPENDS fuzz/*.c)
foreach(path ${fuzzers})
  get_filename_component(name ${path} NAME_WE)
  if(KG_SANITIZE MATCHES fuzzer)
    add_executable(fuzz_${name} ${path})
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz_${name} OBJECT ${path})
  endif()
  kg_strict_warnings(fuzz_${name})
  target_link_libraries(fuzz_${name} PRIVATE kg_pipeline)
endforeach()

# Every header in one unit, so that no name can have two meanings. The kernels' headers are
# alternatives to each other.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
  ../common/*.h ../config/*.h ../io/*.h ../models/*.h ../pipeline/*.h)
list(FILTER headers EXCLUDE REGEX "^models/kernels/|^pipeline/cli/")
list(TRANSFORM headers REPLACE ".+" "#include \"\\0\"\n")
list(JOIN headers "" includes)
file(CONFIGURE OUTPUT all_headers.c CONTENT "${includes}")
add_library(all_headers OBJECT ${CMAKE_CURRENT_BINARY_DIR}/all_headers.c)
kg_strict_warnings(all_headers)
target_link_libraries(all_headers PRIVATE kg_pipeline)
