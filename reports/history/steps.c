#include "reports/history/steps.h"

#include <math.h>

/* A level is judged from this many runs before a step, and after it. */
enum { RUNS_BEFORE = 9, RUNS_AFTER = 5, FEWEST_FOR_NOISE = 6 };

/* Of a time that is only the fastest checked call. */
#define LEAST_UNKNOWN_NOISE 0.05

/* Differences between neighbours show the noise, and are hardly moved by a few steps. */
static void raise_noise(Figure *figures, int64_t count) {
    if (count < FEWEST_FOR_NOISE) {
        return;
    }
    g_autofree double *differences = g_new(double, (size_t)count);
    int64_t stride = MAX(count / 128, 1);
    int64_t taken = 0;
    for (int64_t i = 1; i < count; i += stride) {
        differences[taken++] = fabs(figures[i].time - figures[i - 1].time);
    }
    double noise = 1.4826 * statistics_median(differences, taken) / G_SQRT2;
    for (int64_t i = 0; i < count; i++) {
        figures[i].noise =
            fmax(isfinite(figures[i].noise) ? figures[i].noise : LEAST_UNKNOWN_NOISE, noise);
    }
}

Interval steps_change_at(const Figure *figures, int64_t count, int64_t start, int64_t at,
                         double deviations) {
    int64_t before = MIN(at - start, RUNS_BEFORE);
    return figures_change(figures + at - before, before, figures + at, MIN(count - at, RUNS_AFTER),
                          deviations);
}

/* Whether a figure has gone most of the way from the one before the step. */
static bool has_moved(const Figure *figures, int64_t at, int64_t which, double change) {
    return (figures[which].time - figures[at - 1].time) / change > 0.5;
}

GArray *steps_find(Figure *figures, int64_t count, double threshold, double deviations) {
    GArray *steps = g_array_new(FALSE, FALSE, sizeof(Step));
    double least_jump = log1p(threshold / 100) / 2;
    raise_noise(figures, count);
    int64_t start = 0;
    for (int64_t at = 1; at < count; at++) {
        int64_t next = MIN(at + 1, count - 1);
        double jump = figures[at].time - figures[at - 1].time;
        if (fabs(jump) < fmax(least_jump, deviations * figures[at].noise / 4) ||
            !has_moved(figures, at, next, jump)) {
            continue;
        }
        Step step = {at, steps_change_at(figures, count, start, at, deviations)};
        Versus versus = versus_of(step.change, threshold);
        if ((versus == VERSUS_SLOWER || versus == VERSUS_FASTER) &&
            has_moved(figures, at, at, step.change.centre) &&
            has_moved(figures, at, next, step.change.centre)) {
            g_array_append_val(steps, step);
            start = at;
        }
    }
    return steps;
}
