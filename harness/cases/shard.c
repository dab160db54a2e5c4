#include "harness/cases/shard.h"

/* What any case costs, in the units of its work: 0.1 ms of a fast processor. */
#define OVERHEAD 2e7

#define ORDER(left, right) (((left) > (right)) - ((left) < (right)))

typedef struct {
    double work;
    int64_t number;
} Bin;

static int largest_first(const void *left, const void *right) {
    const CaseLoad *first = left;
    const CaseLoad *second = right;
    return first->work != second->work ? ORDER(second->work, first->work)
                                       : ORDER(first->hash, second->hash);
}

static int lightest_first(const void *left, const void *right, void *unused) {
    const Bin *first = left;
    const Bin *second = right;
    (void)unused;
    return first->work != second->work ? ORDER(first->work, second->work)
                                       : ORDER(first->number, second->number);
}

static int ascending(const void *left, const void *right) {
    return ORDER(*(const uint32_t *)left, *(const uint32_t *)right);
}

/* From the largest down, each case goes to the shard that has least. */
void shard_pick(GArray *loads, Shard shard, GArray *indices) {
    g_autoptr(GSequence) bins = g_sequence_new(g_free);
    for (int64_t number = 1; number <= shard.count; number++) {
        g_sequence_append(bins, g_memdup2(&(Bin){0, number}, sizeof(Bin)));
    }
    g_array_sort(loads, largest_first);
    g_array_set_size(indices, 0);
    for (guint i = 0; i < loads->len; i++) {
        CaseLoad load = g_array_index(loads, CaseLoad, i);
        GSequenceIter *lightest = g_sequence_get_begin_iter(bins);
        Bin *bin = g_sequence_get(lightest);
        if (bin->number == shard.number) {
            g_array_append_val(indices, load.index);
        }
        bin->work += load.work + OVERHEAD;
        g_sequence_sort_changed(lightest, lightest_first, NULL);
    }
    g_array_sort(indices, ascending);
}
