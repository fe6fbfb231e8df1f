#include "io/read/devices.h"

#include "io/read/device_name.h"
#include "io/system/libav.h"
#include "io/system/optional.h"

#include <stdlib.h>
#include <unistd.h>

#ifdef __linux__
#include <fcntl.h>
#include <linux/videodev2.h>
#include <sys/ioctl.h>
#endif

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

const char *kg_device_driver(const char *input, char name[KG_PATH_SIZE]) {
    const char *camera;
    if (is_device_file(input))
        av_strlcpy(name, input, KG_PATH_SIZE);
    else if (av_strstart(input, PREFIX, &camera) && access(input, F_OK) != 0)
        snprintf(name, KG_PATH_SIZE, NAME_FORMAT, camera);
    else
        return NULL;
    return DRIVER;
}

// FFmpeg also lists radios, outputs, and the node for metadata that each webcam has.
static bool gives_video(const AVDeviceInfo *device) {
#ifdef __linux__
    struct v4l2_capability able = {0};
    int descriptor = open(device->device_name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    ioctl(descriptor, VIDIOC_QUERYCAP, &able);
    close(descriptor);
    return able.device_caps & V4L2_CAP_VIDEO_CAPTURE;
#else
    return device->nb_media_types != 1 || device->media_types[0] == AVMEDIA_TYPE_VIDEO;
#endif
}

static int compare_names(const void *first, const void *second) {
    return strcmp((*(AVDeviceInfo *const *)first)->device_name,
                  (*(AVDeviceInfo *const *)second)->device_name);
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
    if (list->nb_devices > 1)
        qsort(list->devices, list->nb_devices, sizeof(AVDeviceInfo *), compare_names);
    for (int i = 0; i < list->nb_devices; i++) {
        const AVDeviceInfo *device = list->devices[i];
        if (!gives_video(device))
            continue;
        char input[KG_PATH_SIZE];
        snprintf(input, sizeof input, "%s%s", is_device_file(device->device_name) ? "" : PREFIX,
                 device->device_name);
        found(user, input, device->device_description);
    }
    library->avdevice_free_list_devices(&list);
    return KG_OK;
}
