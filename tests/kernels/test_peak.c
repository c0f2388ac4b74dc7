// The loop that measures the peak does all the arithmetic that it counts.
#include <math.h>

#include "kernels/harness.h"

// At a rate of 1 a multiply-add doubles its sum, so the exponents tell how many were done.
static void counted_operations_are_done(trial *t) {
    enum { ROOM = TN_TILE_ROWS * TN_MAX_PANEL + 1 };
    float *before = random_floats(t, ROOM), after[ROOM];
    memcpy(after, before, sizeof after);
    int64_t rounds = pick(t, 0, 100), counted = t->kernels->compound(after, 1, rounds), done = 0;
    for (int i = 0; i < ROOM; i++) {
        int doublings = ilogbf(after[i]) - ilogbf(before[i]);
        assert_true(after[i] == ldexpf(before[i], doublings));
        assert_int_equal(doublings, i < TN_TILE_ROWS * t->kernels->panel ? rounds : 0);
        done += 2 * (int64_t)doublings;
    }
    assert_int_equal(counted, done);
}

int main(void) {
    const struct CMUnitTest tests[] = {KERNEL_TEST(counted_operations_are_done, 20)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
