kg_library(kg_common *.c)
target_link_libraries(kg_common PUBLIC Threads::Threads m)
