# By its real path: found through a link such as /lib, it would look for its header in /include.
get_filename_component(_kinegate_folder "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
include("${_kinegate_folder}/kinegateTargets.cmake")
unset(_kinegate_folder)
