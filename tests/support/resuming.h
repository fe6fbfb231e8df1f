// Cutting a training run short, and going on from its checkpoint.
#pragma once

#include "tests/support/support.h"

#include <string.h>

// Runs kinegate with these arguments, and kills it once the checkpoint of `model` has reached the
// phase, counted from 0. Then runs it again, with another number of threads, to its end.
#define kill_and_resume(model, phase, ...)                                                         \
    do {                                                                                           \
        bool cut =                                                                                 \
            kill_in_phase(start(KINEGATE, __VA_ARGS__, "--checkpoint", "0.005", "--threads", "1"), \
                          model, phase);                                                           \
        outcome resumed = kinegate(__VA_ARGS__, "--threads", "3", "-y");                           \
        assert_true(!cut || strstr(resumed.err, "Resuming"));                                      \
    } while (0)

// False if it finished first, as it may on a busy machine.
bool kill_in_phase(process child, const char *model, int phase);
