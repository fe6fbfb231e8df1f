#include "io/devices.h"

#include "io/camera.h"
#include "io/libav.h"
#include "io/optional.h"

#define PREFIX "camera:"

#if defined(__APPLE__)
#define DRIVER "avfoundation"
#define NAME_FORMAT "%s:none"
#elif defined(_WIN32) || defined(__CYGWIN__)
#define DRIVER "dshow"
#define NAME_FORMAT "video=%s"
#else
#define DRIVER "v4l2"
#define NAME_FORMAT "/dev/video%s"
#endif

static bool is_device_file(const char *input) {
    return av_strstart(input, "/dev/video", NULL) || av_strstart(input, "/dev/v4l/", NULL);
}

const char *kg_camera_driver(const char *input, char name[KG_PATH_SIZE]) {
    const char *camera;
    if (is_device_file(input))
        av_strlcpy(name, input, KG_PATH_SIZE);
    else if (av_strstart(input, PREFIX, &camera))
        snprintf(name, KG_PATH_SIZE, NAME_FORMAT, camera);
    else
        return NULL;
    return DRIVER;
}

kg_status kg_devices_list(kg_device_found *found, void *user, const kg_logger *log) {
    kg_av_begin();
    const kg_device_library *library = kg_load_devices();
    const AVInputFormat *driver = av_find_input_format(DRIVER);
    AVDeviceInfoList *list = NULL;
    int error = !library  ? KG_ERROR_NO_LIBRARY
                : !driver ? AVERROR_DEMUXER_NOT_FOUND
                          : library->avdevice_list_input_sources(driver, NULL, NULL, &list);
    if (error == AVERROR(ENOSYS))
        return kg_fail(log, KG_FAILED, "FFmpeg cannot list " DRIVER " cameras; try " PREFIX "0");
    if (error < 0)
        return kg_fail(log, KG_FAILED, "cannot list cameras: %s", kg_av_reason(error));
    for (int i = 0; i < list->nb_devices; i++) {
        const AVDeviceInfo *device = list->devices[i];
        if (device->nb_media_types == 1 && device->media_types[0] != AVMEDIA_TYPE_VIDEO)
            continue;
        char input[KG_PATH_SIZE];
        snprintf(input, sizeof input, "%s%s", is_device_file(device->device_name) ? "" : PREFIX,
                 device->device_name);
        found(user, input, device->device_description);
    }
    library->avdevice_free_list_devices(&list);
    return KG_OK;
}
