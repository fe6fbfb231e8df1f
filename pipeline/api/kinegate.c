// The functions of kinegate.h that only make another part public.
#include "pipeline/kinegate.h"

#include "config/presets.h"
#include "io/read/devices.h"
#include "io/system/ffmpeg_log.h"
#include "io/system/path.h"
#include "io/system/redact.h"
#include "models/core/cpu.h"
#include "pipeline/api/boundary.h"

const char *kg_version(void) {
    return KG_VERSION_STRING;
}

const char *const *kg_presets(void) {
    return kg_preset_names;
}

const char *const *kg_cpu_levels(void) {
    return kg_cpu_names;
}

void kg_leave_ffmpeg_log(void) {
    kg_ffmpeg_log_leave();
}

void kg_share_ffmpeg_log(kg_ffmpeg_logger *callback) {
    kg_ffmpeg_log_share(callback);
}

void kg_hide_passwords(char *shown, size_t size, const char *text) {
    kg_redact(shown, size, text);
}

kg_status kg_cameras_list(kg_device_found *found, void *user, const kg_logger *log) {
    kg_call call;
    return kg_call_end(&call, kg_devices_list(found, user, kg_call_open(&call, log)));
}
