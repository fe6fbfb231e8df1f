// A push allocates nothing, in any library and on any thread.
#include "tests/support/pushing.h"

#include "common/numbers.h"

#include <stdatomic.h>
#include <stdlib.h>

static atomic_long allocations;

// NOLINTBEGIN(bugprone-reserved-identifier)
#ifdef KG_SANITIZED
enum { COUNTED_THREADS = 1 }; // The sanitizer itself allocates, whenever a new thread first runs.
void __sanitizer_malloc_hook(const volatile void *block, size_t size);
__attribute__((visibility("default"))) void __sanitizer_malloc_hook(const volatile void *block,
                                                                    size_t size) {
    (void)block, (void)size;
    allocations++;
}
#else
enum { COUNTED_THREADS = 2 };
#define COUNTED(name, own, parameters, ...)                                                        \
    void *own parameters;                                                                          \
    __attribute__((visibility("default"))) void *name parameters {                                 \
        allocations++;                                                                             \
        return own(__VA_ARGS__);                                                                   \
    }
COUNTED(malloc, __libc_malloc, (size_t size), size)
COUNTED(calloc, __libc_calloc, (size_t count, size_t size), count, size)
COUNTED(realloc, __libc_realloc, (void *block, size_t size), block, size)
COUNTED(aligned_alloc, __libc_memalign, (size_t alignment, size_t size), alignment, size)
__attribute__((visibility("default"))) int posix_memalign(void **block, size_t alignment,
                                                          size_t size) {
    return (*block = aligned_alloc(alignment, size)) ? 0 : 1;
}
#endif
// NOLINTEND(bugprone-reserved-identifier)

static void a_push_allocates_nothing(void **state) {
    (void)state;
    for (int i = -1; i < KG_COUNT(FORMATS); i++) {
        const footage *clip = i < 0 ? &SCENE : &FORMATS[i];
        const char *raw = raw_of(clip);
        long before = allocations;
        kg_analyser *analyser =
            analyser_with(settings_for(clip, COUNTED_THREADS, 0), ARGUMENTS("line", GATE));
        assert_true(allocations > before);
        int events = 0;
        before = allocations;
        for (int frame = 0; frame < clip->frames; frame++)
            events += push(analyser, image_at(clip, raw, frame))->event_count;
        assert_int_equal(allocations - before, 0);
        assert_true(clip != &SCENE || events >= 3);
        kg_analyser_close(&analyser);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_push_allocates_nothing),
    };
    return cmocka_run_group_tests(tests, make_footage, leave_folder);
}
