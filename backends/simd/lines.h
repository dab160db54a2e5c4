/* Runs an op that takes one line at a time, along the last axis. */
#pragma once

#include "backends/simd/kernels.h"
#include "backends/simd/view.h"

/* Memory to fetch while a line is worked on: so many bytes for each vector. */
typedef struct {
    const char *next;
    int64_t step;
} Stream;

typedef struct {
    Stream x, y;
} Ahead;

/* What a task knows of its lines. */
typedef struct {
    const assay_problem *problem;
    int32_t mode;
    int64_t n;
    double scalar; /* the scale, or epsilon */
    int64_t past;
    bool interleaved;
    Real *spare[4];         /* scratch rows of length n */
    const Real *weights[2]; /* a norm's scale and bias, once they are read */
    /* The current line of the first input and of the output, and its row in its matrix. */
    View x, y;
    int64_t index, row;
    Ahead ahead;
} Line;

INLINE const Real *read_line(View line, Real *spare) {
    return view_read(&line, (Rows){spare, 0}).data;
}

/* With `streams`, the lines of y are marked to go past the caches. */
void run_lines(const Work *work, void (*take)(Line *line), bool streams) PER_BUILD(run_lines);
