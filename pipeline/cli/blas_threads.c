// Keeps OpenBLAS from starting threads, which kinegate never uses.
//
// As it loads, OpenBLAS starts one for each core, and each spins before it sleeps. That is before
// main, and before the environment can be changed, so the process shows it a single core until the
// libraries have loaded. The plain openblas_set_num_threads(1) comes too late: with it, the flow of
// one 720x404 pair takes 83 ms of CPU on two cores, and with this 59 ms. The wall time is the same,
// so the gain is for many jobs that share a machine.
#ifdef __linux__

#include <sched.h>

static cpu_set_t allowed;

static void hide_cores(void) {
    cpu_set_t one = {0};
    CPU_SET(sched_getcpu(), &one);
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        sched_setaffinity(0, sizeof one, &one);
}

__attribute__((section(".preinit_array"), used)) static void (*before_libraries)(void) = hide_cores;

__attribute__((constructor)) static void restore_cores(void) {
    sched_setaffinity(0, sizeof allowed, &allowed);
}

#endif
