#include "io/system/write_policy.h"

#include "common/clock.h"

#include <errno.h>

static _Thread_local kg_write_policy *current;

kg_write_policy *kg_write_policy_set(kg_write_policy *policy) {
    kg_write_policy *before = current;
    current = policy;
    return before;
}

const kg_write_policy *kg_write_policy_get(void) {
    static const kg_write_policy usual;
    return current ? current : &usual;
}

void kg_write_success(void) {
    if (current)
        current->last_full = 0;
}

bool kg_is_full_disk(int error) {
    return error == AVERROR(ENOSPC) || error == AVERROR(EDQUOT) || error == AVERROR(EFBIG);
}

// An output that tries again fails again, which is no news.
static void report_full_disk(const char *name, int error, const kg_logger *log) {
    const double quiet_seconds = 60;
    bool is_news = current->last_full == 0 || kg_seconds() > current->last_full + quiet_seconds;
    current->last_full = kg_seconds();
    if (!is_news || current->has_news)
        return;
    kg_log(log, KG_LOG_WARNING, "cannot write %s: %s; the run goes on", name, kg_av_reason(error));
    av_strlcpy(current->full_name, name, sizeof current->full_name);
    current->has_news = true;
}

kg_status kg_write_failure(const char *name, int error, const kg_logger *log) {
    if (kg_is_full_disk(error) && current && current->outlives_full_disk) {
        report_full_disk(name, error, log);
        return KG_OK;
    }
    if (error != KG_ERROR_STALLED)
        return kg_fail(log, KG_FAILED, "cannot write %s: %s", name, kg_av_reason(error));
    kg_log(log, KG_LOG_WARNING, "%s is cut short: nothing was reading it when the run stopped",
           name);
    return KG_INTERRUPTED;
}
