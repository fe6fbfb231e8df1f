#include "tests/support/resuming.h"

#include "models/core/model_file.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static bool has_tensor(const char *path, const char *name) {
    kg_model_file *file = NULL;
    bool found = !kg_model_file_read(&file, path, NULL) && kg_model_file_tensor(file, name);
    kg_model_file_close(&file);
    return found;
}

static bool has_ended(process child) {
    siginfo_t about = {0};
    return waitid(P_PID, child.id, &about, WEXITED | WNOHANG | WNOWAIT) || about.si_pid;
}

bool kill_in_phase(process child, const char *model, int phase) {
    const char *checkpoint = text_of("%s.checkpoint", model);
    const char *tensor = text_of("%d.parameters", phase);
    bool reached = false;
    while (!has_ended(child) && !(reached = has_tensor(checkpoint, tensor)))
        usleep(1000);
    kill(child.id, SIGKILL);
    outcome result = wait_for(child);
    if (!reached)
        expect_success(result);
    return file_exists(checkpoint);
}
