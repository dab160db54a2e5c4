/* What defines an op: its keys, shapes, cost, data and mathematics. Nothing outside this folder
 * knows an op by name. */
#pragma once

#include "harness/ops/case.h"
#include "harness/tensors/fill.h"

/* The values of `data`, in the order of its choices. */
typedef enum {
    RECIPE_DEFAULT, /* exact, then random */
    RECIPE_EXACT,
    RECIPE_RANDOM,
    RECIPE_SPECIAL,
    RECIPE_WIDE,
    RECIPE_SUBNORMAL,
    RECIPE_OFFSET,
    RECIPE_TIES,
    RECIPE_EXTREME,
    RECIPE_COUNT,
} Recipe;

extern const char *const recipe_names[RECIPE_COUNT + 1];

typedef struct {
    const char *name;
    const char *shape; /* for help */
    bool own_batch;    /* takes a `batch` of its own */
} Operand;

typedef struct {
    double flops;
    double bytes; /* that must cross to or from memory */
} Cost;

/* What the judge knows of a trial's data. */
typedef struct {
    bool integers;   /* every value that counts is one */
    bool cancelling; /* they are independent and of mixed sign, so rounding errors mostly cancel */
    double largest[MAX_OPERANDS]; /* no finite value's magnitude is above this */
} DataFacts;

/* Part of one matrix of the output (see Matrix). */
typedef struct {
    int64_t matrix;
    int64_t row, rows;
    int64_t column, columns;
} Tile;

enum { SCALE_TERMS = 2, TILE_ELEMENTS = 1 << 14 };

/* Row by row, for each element of a tile: its true value, as the sum `value + residue`, and the
 * scales of its possible errors. The arrays arrive zeroed. */
typedef struct {
    double *value;
    double *residue;
    double *scales[SCALE_TERMS];
} Expected;

/* An element's limit is half a unit in the output's last place + floor + sum(weight * scale). */
typedef struct {
    bool exact;        /* instead, it must be the true value, rounded once */
    bool signed_zeros; /* -0 and +0 differ */
    double weights[SCALE_TERMS];
    double floor;
} Allowance;

/* Finds the rows of a large output that are worth recomputing, in far less time than computing it.
 * It never decides a verdict. */
typedef struct {
    /* NULL if computing every element is about as quick. The result is freed with g_free. */
    void *(*prepare)(const assay_problem *problem, bool exact, uint64_t key);
    /* Scores each row of `output`. Exact: 0 if the row is right, else 1. Otherwise: higher for rows
     * that are further off. */
    void (*score)(const void *prepared, const assay_tensor *output, float *scores);
} Screen;

struct Op {
    const char *name;
    const char *formula;
    const char *notes;
    const Key *keys;
    int32_t key_count;
    Operand operands[MAX_OPERANDS]; /* the output is last */
    int32_t operand_count;
    bool memory_bound; /* its speed is shown in GB/s */

    /* Infers what given values imply, checks the keys against each other, unsets those that spell
     * out their default, and sets each operand's shape. */
    bool (*shape)(Case *item, GError **error);
    Cost (*cost)(const assay_problem *problem);
    /* Whether the output's old values count. Default: never. */
    bool (*reads_output)(const assay_problem *problem);
    /* How to fill each operand for a recipe's trial number `variant`; false once there are no more.
     * The fills arrive as poison. */
    bool (*data)(const assay_problem *problem, Recipe recipe, int32_t variant, Fill *fills);
    /* The mathematics, at higher precision than any operand's. */
    void (*evaluate)(const assay_problem *problem, const DataFacts *facts, Tile tile,
                     const Expected *expected);
    Allowance (*allow)(const assay_problem *problem, const DataFacts *facts,
                       const assay_arithmetic *arithmetic);
    const Screen *screen; /* optional */
};

/* Ends with NULL. */
extern const Op *const op_table[];

const Op *op_named(const char *name, GError **error);

/* The key in one of a case's slots, or NULL if the op has none there. */
const Key *op_slot_key(const Op *op, int32_t slot);

/* The operand that a slot belongs to, or -1. */
static inline int32_t slot_operand(int32_t slot) {
    return slot < FIRST_OPERAND_SLOT ? -1 : (slot - FIRST_OPERAND_SLOT) / OPERAND_KEYS;
}

/* The map that a slot's key is written in ("a", "tolerance"), or NULL for the entry itself. */
const char *op_slot_group(const Op *op, int32_t slot);

/* How many operands, from the first, have values that count: the inputs, and perhaps the output. */
int32_t op_read_operands(const Op *op, const assay_problem *problem);

/* The type that sums are kept in and scalars applied in: f64 if any operand is, else f32. */
const Dtype *problem_working_type(const assay_problem *problem);

/* The bytes of all the operands' elements. */
double problem_bytes(const assay_problem *problem);
