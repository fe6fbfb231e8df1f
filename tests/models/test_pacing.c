// Speeds are right however pictures are stamped or held. The steps here are made up, not measured.
#include "common/random.h"
#include "models/velocity/pacing.h"
#include "tests/support/support.h"

enum { SPEED = 600, FRAMES = 200 };

typedef struct {
    kg_pacing pacing;
    kg_motion_history history;
    kg_motion motion;
    kg_random random;
    int64_t number;
    double taken;
    bool is_refined; // The encoder's work on a repeat looks like slight movement.
    double worst;    // Relative error of the speed.
} viewer;

static viewer viewer_at(double rate) {
    return (viewer){.pacing.nominal = 1 / rate,
                    .history.repeats.first_limit = (int)fmin(rate, 30),
                    .random = {5}};
}

// Shows at `time` the picture that was taken at `taken`. Distances are measured to 2%.
static void show(viewer *self, double time, double taken, int first_judged) {
    double moved = SPEED * (taken - self->taken), noise = kg_random_below(&self->random, 41) / 1e3;
    self->history.distance = (float)(moved * (0.98 + noise));
    float refining = self->is_refined && kg_random_below(&self->random, 2) ? 0.4f : 0;
    bool repeats = kg_is_repeat(&self->history.repeats, fmaxf(self->history.distance, refining),
                                moved > 0 ? 100 : 0.1f);
    self->motion.transition = !self->number ? KG_TRANSITION_START
                              : repeats     ? KG_TRANSITION_DUPLICATE
                                            : KG_TRANSITION_MEASURED;
    kg_pacing_add(&self->pacing, &self->motion, &self->history, self->number, time);
    if (moved > 0 && self->number >= first_judged)
        self->worst = fmax(self->worst, fabs(moved / self->motion.interval / SPEED - 1));
    self->number++;
    self->taken = taken;
}

static void held_pictures_take_their_own_interval(void **state) {
    (void)state;
    const int rates[][2] = {{24, 60}, {8, 24}, {5, 25},  {25, 30}, {24, 30}, {10, 25},
                            {15, 25}, {2, 30}, {12, 60}, {24, 25}, {50, 60}, {7, 30}};
    for (int i = 0; i < KG_COUNT(rates); i++) {
        double own = rates[i][0], shown = rates[i][1];
        viewer self = viewer_at(shown);
        self.is_refined = i % 2;
        for (int n = 0; n < FRAMES; n++) {
            show(&self, round(1000 * n / shown) / 1000, floor(n * own / shown + 1e-9) / own, 55);
            if (n > 30)
                assert_true(self.history.distance > 0 ||
                            self.motion.transition == KG_TRANSITION_DUPLICATE);
        }
        assert_near(self.worst, 0, 0.03);
    }
}

static void rounded_stamps_make_no_speed_swing(void **state) {
    (void)state;
    const double rates[] = {23.976, 60, 120, 240, 400, 480, 750}, clocks[] = {1000, 600};
    for (int i = 0; i < 2 * KG_COUNT(rates) - 1; i++) {
        double rate = rates[i / 2], clock = clocks[i % 2];
        viewer stated = viewer_at(rate), guessed = viewer_at(1.05 * rate);
        for (int n = 0; n < FRAMES; n++) {
            show(&stated, round(clock * n / rate) / clock, n / rate, 0);
            show(&guessed, round(clock * n / rate) / clock, n / rate, 40);
        }
        assert_near(stated.worst, 0, 1e-6);
        assert_near(guessed.worst, 0, 0.03);
    }
}

static void bursts_are_spread_out(void **state) {
    (void)state;
    const double spacings[] = {1e-5, 0.002, 0.01, 0.02};
    for (int size = 2; size <= 12; size++)
        for (int i = 0; i < KG_COUNT(spacings); i++) {
            viewer stated = viewer_at(25), misled = viewer_at(1 / spacings[i]);
            for (int n = 0; n < FRAMES; n++) {
                double time = (n - n % size) / 25.0 + n % size * spacings[i];
                show(&stated, time, n / 25.0, i < 2 && size <= 8 ? 0 : 2 * size);
                show(&misled, time, n / 25.0, 2 * size);
            }
            assert_near(stated.worst, 0, 0.01);
            assert_near(misled.worst, 0, 0.01);
        }
}

static void stamps_that_are_uneven_and_true_are_believed(void **state) {
    (void)state;
    viewer dropping = viewer_at(25), paired = viewer_at(20), slowing = viewer_at(30);
    double time = 0;
    for (int n = 0; n < FRAMES; n++) {
        show(&dropping, time, time, 0);
        time += (1 + kg_random_below(&dropping.random, 3)) / 25.0;
        double pulse = (n - n % 2) / 20.0 + n % 2 * 0.001;
        show(&paired, pulse, pulse, 2);
        double slow = n < 50 ? n / 30.0 : 50 / 30.0 + (n - 50) / 240.0;
        show(&slowing, slow, slow, 0);
    }
    assert_near(dropping.worst + paired.worst + slowing.worst, 0, 1e-6);
}

static void a_rest_takes_time_and_a_freeze_does_not(void **state) {
    (void)state;
    viewer stepper = viewer_at(25), call = viewer_at(25);
    for (int n = 0, moved = 0; n < FRAMES; n++) {
        bool is_still = n % 20 >= 15;
        moved += n && !is_still;
        show(&stepper, n / 25.0, moved / 25.0, 0);
        assert_int_equal(stepper.motion.transition == KG_TRANSITION_DUPLICATE, n % 20 == 15);
        show(&call, n / 25.0, is_still ? call.taken : n / 25.0, 0);
    }
    assert_near(stepper.worst + call.worst, 0, 1e-6);
}

static void a_still_scenes_key_frames_are_not_held_pictures(void **state) {
    (void)state;
    kg_repeats repeats = {.first_limit = 25};
    int count = 0;
    for (int n = 0; n < FRAMES; n++)
        count += kg_is_repeat(&repeats, n % 20 ? 0 : 0.6f, n % 20 ? 0.001f : 0.7f);
    assert_in_range(count, 0, FRAMES / 20);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(held_pictures_take_their_own_interval),
        cmocka_unit_test(rounded_stamps_make_no_speed_swing),
        cmocka_unit_test(bursts_are_spread_out),
        cmocka_unit_test(stamps_that_are_uneven_and_true_are_believed),
        cmocka_unit_test(a_still_scenes_key_frames_are_not_held_pictures),
        cmocka_unit_test(a_rest_takes_time_and_a_freeze_does_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
