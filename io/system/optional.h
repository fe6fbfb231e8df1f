// libavfilter and libavdevice, loaded when first needed. They bring in eighty other libraries.
// Linked to them, an empty program on Debian 12 takes 96 ms of CPU time and 49 MB to start, in
// place of 32 ms and 29 MB, and most runs need neither. They are found as linked libraries are.
#pragma once

#include <libavdevice/avdevice.h>
#include <libavfilter/avfilter.h>
#include <libavfilter/buffersink.h>
#include <libavfilter/buffersrc.h>

#define KG_FILTER_FUNCTIONS(X)                                                                     \
    X(avfilter_get_by_name)                                                                        \
    X(avfilter_graph_alloc)                                                                        \
    X(avfilter_graph_create_filter)                                                                \
    X(avfilter_link)                                                                               \
    X(avfilter_graph_config)                                                                       \
    X(avfilter_graph_free)                                                                         \
    X(av_buffersrc_add_frame)                                                                      \
    X(av_buffersink_get_frame)

#define KG_DEVICE_FUNCTIONS(X)                                                                     \
    X(avdevice_register_all)                                                                       \
    X(avdevice_list_input_sources)                                                                 \
    X(avdevice_free_list_devices)

// NOLINTNEXTLINE(bugprone-macro-parentheses): the second `name` is a declarator.
#define KG_POINTER_TO(name) __typeof__(name) *name;

typedef struct {
    KG_FILTER_FUNCTIONS(KG_POINTER_TO)
} kg_filter_library;

typedef struct {
    KG_DEVICE_FUNCTIONS(KG_POINTER_TO)
} kg_device_library;

// Null if the library is not installed. Thread-safe.
const kg_filter_library *kg_load_filters(void);
// Also makes av_find_input_format know the devices.
const kg_device_library *kg_load_devices(void);
