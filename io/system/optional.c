#include "io/system/optional.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>

#ifdef __APPLE__
#define FILE_OF(name, major) name "." AV_STRINGIFY(major) ".dylib"
#else
#define FILE_OF(name, major) name ".so." AV_STRINGIFY(major)
#endif

#define OPEN_LIBRARY(name, major) dlopen(FILE_OF(name, major), RTLD_LAZY)

#define LOOK_UP(name) *(void **)&table->name = look_up(&library, #name);

// Clears `*library` if the function is missing.
static void *look_up(void **library, const char *name) {
    void *function = *library ? dlsym(*library, name) : NULL;
    if (!function)
        *library = NULL;
    return function;
}

static kg_filter_library filters;
static kg_device_library devices;
static bool has_filters, has_devices;

static void load_filters(void) {
    kg_filter_library *table = &filters;
    void *library = OPEN_LIBRARY("libavfilter", LIBAVFILTER_VERSION_MAJOR);
    KG_FILTER_FUNCTIONS(LOOK_UP)
    has_filters = library;
}

static void load_devices(void) {
    kg_device_library *table = &devices;
    void *library = OPEN_LIBRARY("libavdevice", LIBAVDEVICE_VERSION_MAJOR);
    KG_DEVICE_FUNCTIONS(LOOK_UP)
    has_devices = library;
    if (has_devices)
        devices.avdevice_register_all();
}

const kg_filter_library *kg_load_filters(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_filters);
    return has_filters ? &filters : NULL;
}

const kg_device_library *kg_load_devices(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_devices);
    return has_devices ? &devices : NULL;
}
