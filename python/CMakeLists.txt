# The package, in build/python. It uses only Python's stable ABI, so one build serves 3.11 and later.

# The system's Python is the one that apt gives NumPy to.
if(NOT Python_EXECUTABLE AND EXISTS /usr/bin/python3)
  set(Python_EXECUTABLE /usr/bin/python3)
endif()
if(SKBUILD)
  set(required REQUIRED)
endif()
find_package(Python 3.11 ${required} COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
  message(STATUS "Python 3.11 or its headers are missing, so the Python package is left out")
  return()
endif()

file(GLOB modules CONFIGURE_DEPENDS kinegate/*.py kinegate/*.pyi kinegate/py.typed)
foreach(path ${modules})
  get_filename_component(name ${path} NAME)
  set(copy ${CMAKE_CURRENT_BINARY_DIR}/kinegate/${name})
  add_custom_command(OUTPUT ${copy} DEPENDS ${path} VERBATIM
    COMMAND ${CMAKE_COMMAND} -E copy ${path} ${copy})
  list(APPEND copies ${copy})
endforeach()

add_library(kinegate_python MODULE extension.c result.c ${copies})
kg_strict_warnings(kinegate_python)
set_target_properties(kinegate_python PROPERTIES PREFIX "" OUTPUT_NAME _kinegate SUFFIX .abi3.so
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/kinegate)
target_compile_definitions(kinegate_python PRIVATE Py_LIMITED_API=0x030B0000)
target_link_libraries(kinegate_python PRIVATE kinegate_static Python::Module)
target_link_options(kinegate_python PRIVATE LINKER:--exclude-libs,ALL)

if(SKBUILD)
  set(folder kinegate)
  install(TARGETS kinegate DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
else()
  set(folder lib/python3/dist-packages/kinegate)
endif()
install(TARGETS kinegate_python DESTINATION ${folder} COMPONENT python)
install(FILES ${modules} DESTINATION ${folder} COMPONENT python)
add_dependencies(installable kinegate_python)

# A sanitizer must be loaded before Python is.
if(NOT KG_SANITIZE)
  add_test(NAME test_python COMMAND ${Python_EXECUTABLE} -B -W error -m unittest
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/tests/python)
  set_tests_properties(test_python PROPERTIES TIMEOUT 900 ENVIRONMENT
    "OPENBLAS_NUM_THREADS=1;PYTHONPATH=${CMAKE_CURRENT_BINARY_DIR};KINEGATE=${PROJECT_BINARY_DIR}/kinegate")
endif()
