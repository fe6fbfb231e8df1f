pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-0.1)

kg_library(kg_config *.c)
target_link_libraries(kg_config PUBLIC kg_common PRIVATE PkgConfig::YAML)

file(GLOB presets CONFIGURE_DEPENDS *.yaml)
foreach(path ${presets})
  get_filename_component(name ${path} NAME_WE)
  kg_embed(kg_config kg_preset_${name} ${path})
endforeach()
