#include "harness/runner/subject.h"

#include "harness/base/host.h"
#include "harness/base/random.h"
#include "harness/cases/spelling.h"
#include "harness/tensors/pool.h"

#define ALWAYS_FITS 64e6

void subject_init(Subject *subject, uint64_t seed) {
    subject->id = g_string_sized_new(128);
    case_id(&subject->item, subject->id);
    subject->key = random_at(random_key_of(subject->id->str, subject->id->len), seed);
    subject->cost = subject->item.op->cost(&subject->item.problem);
    subject->trial_count = trial_kinds(&subject->item, subject->kinds);
    subject->fits = subject->is_last_use = false;
    memset(subject->trials, 0, sizeof subject->trials);
}

void subject_clear(Subject *subject) {
    if (subject->id == NULL) {
        return;
    }
    for (int32_t caller = 0; caller < MAX_CALLERS; caller++) {
        for (int32_t index = 0; index < MAX_TRIALS; index++) {
            g_clear_pointer(&subject->trials[caller][index], trial_free);
        }
    }
    g_string_free(g_steal_pointer(&subject->id), TRUE);
    pool_trim();
}

/* Each trial's operands, and as many again in the arena, on a device that shares the host's memory,
 * and for a disturbing call. */
static bool check_memory(const Subject *subject, GError **error) {
    const Case *item = &subject->item;
    double operands = 0;
    for (int32_t operand = 0; operand < item->problem.operand_count; operand++) {
        Footprint footprint = footprint_of(&item->problem.operands[operand]);
        const assay_tensor *tensor = &item->problem.operands[operand];
        operands += footprint_resident_bytes(&footprint);
        operands +=
            tensor->block_length > 1 ? (double)tensor_element_count(tensor) * sizeof(float) : 0;
    }
    double needed = operands * (double)item->values[SLOT_CALLERS].integer *
                    (subject->trial_count + 2.5 + (double)item->values[SLOT_DISTURB].integer);
    double available = needed > ALWAYS_FITS ? host_available_memory() : needed;
    if (needed <= available) {
        return true;
    }
    g_autofree char *needed_text = g_format_size((guint64)needed);
    g_autofree char *available_text = g_format_size((guint64)fmax(available, 0));
    return fail(error, "the case is too big for memory: checking it takes %s, and %s is free",
                needed_text, available_text);
}

Trial *subject_trial(Subject *subject, int32_t caller, int32_t index, GError **error) {
    Trial **trial = &subject->trials[caller][index];
    subject->fits = subject->fits || check_memory(subject, error);
    if (*trial == NULL && subject->fits) {
        *trial = trial_new(&subject->item, subject->kinds[index],
                           random_at(subject->key, (uint64_t)caller), error);
    }
    return *trial;
}

void subject_forget(Subject *subject, int32_t index) {
    g_clear_pointer(&subject->trials[0][index], trial_free);
}
