pkg_check_modules(FREETYPE REQUIRED IMPORTED_TARGET freetype2)
pkg_check_modules(AVUTIL REQUIRED IMPORTED_TARGET libavutil)
find_file(KG_FONT DejaVuSans.ttf REQUIRED
  DOC "The TrueType font that is compiled in for overlays"
  PATHS /usr/share/fonts /usr/local/share/fonts /Library/Fonts $ENV{HOME}/Library/Fonts
  PATH_SUFFIXES truetype/dejavu dejavu dejavu-sans-fonts truetype TTF)

kg_library(kg_draw *.c)
kg_embed(kg_draw kg_font_file ${KG_FONT})
target_link_libraries(kg_draw PUBLIC kg_answers PRIVATE PkgConfig::FREETYPE PkgConfig::AVUTIL)
