#include "harness/triage/ledger.h"

#include "harness/base/random.h"

enum {

    KEPT_RECORDS = 4096,
};

static void clear_failure(void *failure) {
    json_decref(((Failure *)failure)->record);
}

static void free_page(void *pointer) {
    Page *page = pointer;
    for (int32_t symptom = 0; symptom < SYMPTOMS; symptom++) {
        g_clear_pointer(&page->failures[symptom], g_array_unref);
    }
    g_array_unref(page->passes);
    g_free(page);
}

Ledger *ledger_new(CaseSource source) {
    Ledger *ledger = g_new(Ledger, 1);
    *ledger = (Ledger){source, g_ptr_array_new_with_free_func(free_page)};
    return ledger;
}

void ledger_free(Ledger *ledger) {
    g_ptr_array_unref(ledger->pages);
    g_free(ledger);
}

static Page *find_page(Ledger *ledger, int32_t backend, const Op *op) {
    for (guint i = ledger->pages->len; i-- > 0;) {
        Page *page = ledger->pages->pdata[i];
        if (page->backend == backend && page->op == op) {
            return page;
        }
    }
    Page *page = g_new(Page, 1);
    *page = (Page){backend, op, .passes = g_array_new(FALSE, FALSE, sizeof(int64_t))};
    g_ptr_array_add(ledger->pages, page);
    return page;
}

void ledger_add(Ledger *ledger, const Origin *origin, const Verdict *verdict, json_t *record) {
    Page *page = find_page(ledger, origin->backend, origin->subject->item.op);
    if (verdict->reason == REASON_NONE) {
        uint64_t place =
            random_at(0, (uint64_t)page->pass_count) % (uint64_t)(page->pass_count + 1);
        if (page->pass_count++ < KEPT_PASSES) {
            g_array_append_val(page->passes, origin->index);
        } else if (place < KEPT_PASSES) {
            g_array_index(page->passes, int64_t, place) = origin->index;
        }
    } else if (status_is_failure(verdict->status)) {
        GArray **failures =
            &page->failures[verdict->operand * REASON_COUNT + (int32_t)verdict->reason];
        if (*failures == NULL) {
            *failures = g_array_new(FALSE, FALSE, sizeof(Failure));
            g_array_set_clear_func(*failures, clear_failure);
        }
        Failure failure = {origin->index, origin->seed, verdict->reason,
                           cost_work(origin->subject->cost),
                           (*failures)->len < KEPT_RECORDS ? json_incref(record) : NULL};
        g_array_append_val(*failures, failure);
    }
}
