/* Greedy pairwise covering: build each member one axis at a time, in a fresh order, giving each
 * axis the value that meets the most values it has not yet met. */
#include "harness/cases/sample.h"

#include "harness/base/random.h"

#include <stdlib.h>

enum {
    MOST_AXES = 64,       /* no more can each have two values, in a countable product */
    CANDIDATES = 128,     /* values tried for one axis of one member */
    MOST_PAIRS = 1 << 16, /* two axes with more pairs than this are left to chance */
    MOST_GREEDY = 20000,  /* members, after which chance covers as well */
};

typedef struct {
    int32_t axis_count;
    int64_t sizes[MOST_AXES];
    int64_t weights[MOST_AXES];
    /* Whether two values have met. With the same axis twice: whether a value has been used. */
    bool *met[MOST_AXES][MOST_AXES];
    int64_t unmet;
    Random random;
} Cover;

static void cover_init(Cover *cover, const Space *product) {
    int64_t weight = product->count;
    for (guint i = 0; i < product->children->len; i++) {
        int64_t size = ((const Space *)product->children->pdata[i])->count;
        weight /= size;
        if (size > 1) {
            cover->sizes[cover->axis_count] = size;
            cover->weights[cover->axis_count++] = weight;
        }
    }
    for (int32_t i = 0; i < cover->axis_count; i++) {
        for (int32_t j = i; j < cover->axis_count; j++) {
            int64_t pairs = cover->sizes[i] * (i == j ? 1 : cover->sizes[j]);
            if (pairs <= MOST_PAIRS) {
                cover->met[i][j] = g_new0(bool, (size_t)pairs);
                cover->unmet += pairs;
            }
        }
    }
    cover->random.key = (uint64_t)product->count;
}

static void cover_free(Cover *cover) {
    for (int32_t i = 0; i < cover->axis_count; i++) {
        for (int32_t j = i; j < cover->axis_count; j++) {
            g_free(cover->met[i][j]);
        }
    }
    g_free(cover);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cover, cover_free)

static bool *pair_of(const Cover *cover, const int64_t *values, int32_t first, int32_t second) {
    int32_t i = MIN(first, second);
    int32_t j = MAX(first, second);
    if (cover->met[i][j] == NULL) {
        return NULL;
    }
    return &cover->met[i][j][i == j ? values[i] : values[i] * cover->sizes[j] + values[j]];
}

/* Chooses a value for axis order[placed], beside those before it in the order. */
static void place(Cover *cover, const int32_t *order, int32_t placed, int64_t *values) {
    int32_t axis = order[placed];
    int64_t size = cover->sizes[axis];
    int64_t start = random_below(&cover->random, size);
    int64_t best = start;
    int32_t best_gain = 0;
    for (int64_t i = 0; i < MIN(size, CANDIDATES); i++) {
        values[axis] = (start + i) % size;
        int32_t gain = 0;
        for (int32_t other = 0; other <= placed; other++) {
            const bool *met = pair_of(cover, values, axis, order[other]);
            gain += met == NULL || *met ? 0 : other == placed ? MOST_AXES : 1;
        }
        if (gain > best_gain) {
            best = values[axis];
            best_gain = gain;
        }
    }
    values[axis] = best;
    for (int32_t other = 0; other <= placed; other++) {
        bool *met = pair_of(cover, values, axis, order[other]);
        if (met != NULL && !*met) {
            *met = true;
            cover->unmet--;
        }
    }
}

static int64_t covering_member(Cover *cover) {
    int32_t order[MOST_AXES] = {0};
    int64_t values[MOST_AXES] = {0};
    for (int32_t i = 0; i < cover->axis_count; i++) {
        int64_t other = random_below(&cover->random, i + 1);
        order[i] = order[other];
        order[other] = i;
    }
    int64_t member = 0;
    for (int32_t i = 0; i < cover->axis_count; i++) {
        place(cover, order, i, values);
        member += values[order[i]] * cover->weights[order[i]];
    }
    return member;
}

static int compare_members(const void *left, const void *right) {
    int64_t first = *(const int64_t *)left;
    int64_t second = *(const int64_t *)right;
    return (first > second) - (first < second);
}

int64_t *sample_members(const Space *product, int64_t count) {
    g_autoptr(Cover) cover = g_new0(Cover, 1);
    cover_init(cover, product);
    g_autoptr(GHashTable) taken = g_hash_table_new(g_int64_hash, g_int64_equal);
    int64_t *members = g_new(int64_t, (size_t)count);
    for (int64_t found = 0, tried = 0; found < count; tried++) {
        members[found] = cover->unmet > 0 && tried < MOST_GREEDY
                             ? covering_member(cover)
                             : random_below(&cover->random, product->count);
        if (!g_hash_table_contains(taken, &members[found])) {
            g_hash_table_add(taken, &members[found++]);
        }
    }
    qsort(members, (size_t)count, sizeof *members, compare_members);
    return members;
}
