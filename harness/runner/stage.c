#include "harness/runner/stage.h"

#include "harness/judge/arithmetic.h"

#include <inttypes.h>

enum {
    ALIGNMENT = 256,
    HOST_MARGIN = 256,
    DEVICE_MARGIN = 4096,
    MOVE = 4096,
    SLACK = MOVE + 2 * (DEVICE_MARGIN + ALIGNMENT),
};

static size_t misalignment(const Case *item, int32_t operand) {
    return (size_t)(case_operand_key(item, operand, OPERAND_OFFSET)->integer *
                    item->problem.operands[operand].element_size);
}

/* An operand at the end gives up a little of its contact with the guard only to honour `offset`. */
static size_t gap_at_end(size_t span, size_t offset) {
    return offset == 0 ? 0 : (0 - span - offset) % ALIGNMENT;
}

static void set_problem(Stage *stage, const Case *item) {
    stage->request.problem = item->problem;
    for (int32_t operand = 0; operand < item->problem.operand_count; operand++) {
        assay_tensor *tensor = &stage->request.problem.operands[operand];
        Footprint footprint = footprint_of(tensor);
        size_t offset = misalignment(item, operand);
        size_t addresses = (offset + footprint.origin) | ALIGNMENT |
                           (footprint.origin - footprint.span - gap_at_end(footprint.span, offset));
        tensor->alignment = (int32_t)(addresses & (0 - addresses));
    }
}

void stage_init(Stage *stage, Arena *arena, bool on_device, const Case *item) {
    *stage = (Stage){arena, on_device,
                     .request = {REQUEST_QUERY, .arithmetic = arithmetic_default(&item->problem)}};
    set_problem(stage, item);
}

static Placement place(size_t slot_size, size_t span, size_t offset, Position position,
                       bool on_device) {
    size_t clearance = (position.moved ? MOVE : 0U) + (on_device ? DEVICE_MARGIN : 0U);
    size_t start = position.side == SIDE_START
                       ? clearance + offset
                       : slot_size - clearance - gap_at_end(span, offset) - span;
    /* A device's buffer starts with the margin, and is aligned, so the operand is as misaligned
     * there as here. */
    size_t margin = on_device ? DEVICE_MARGIN : HOST_MARGIN;
    return (Placement){start, (uint32_t)MIN(start, MAX(margin, clearance) + start % ALIGNMENT),
                       (uint32_t)MIN(slot_size - start - span, margin)};
}

bool stage_place(Stage *stage, const Case *item, Position position, int32_t callers,
                 GError **error) {
    const assay_problem *problem = &item->problem;
    size_t spans[MAX_OPERANDS];
    ArenaLayout needed = {0};
    for (int32_t operand = 0; operand < problem->operand_count; operand++) {
        spans[operand] = footprint_of(&problem->operands[operand]).span;
        for (int32_t caller = 0; caller < callers; caller++) {
            needed.slot_sizes[slot_of(caller, operand)] =
                spans[operand] + misalignment(item, operand) + SLACK;
        }
    }
    if (!arena_reserve(stage->arena, &needed, error)) {
        return false;
    }
    set_problem(stage, item);
    stage->request.kind = REQUEST_PREPARE;
    stage->request.callers = callers;
    stage->request.layout = stage->arena->layout;
    memset(stage->loaded, 0, sizeof stage->loaded);
    for (int32_t operand = 0; operand < problem->operand_count; operand++) {
        for (int32_t caller = 0; caller < callers; caller++) {
            int32_t slot = slot_of(caller, operand);
            stage->request.placements[slot] =
                place(stage->arena->layout.slot_sizes[slot], spans[operand],
                      misalignment(item, operand), position, stage->on_device);
        }
    }
    return true;
}

char *stage_image(const Stage *stage, int32_t caller, int32_t operand) {
    int32_t slot = slot_of(caller, operand);
    return arena_slot(stage->arena, slot) + stage->request.placements[slot].start;
}

assay_tensor stage_tensor(const Stage *stage, int32_t caller, int32_t operand) {
    assay_tensor tensor = stage->request.problem.operands[operand];
    tensor.data = stage_image(stage, caller, operand) + footprint_of(&tensor).origin;
    return tensor;
}

void stage_load(Stage *stage, int32_t caller, const Trial *trial) {
    int32_t output = trial->problem.operand_count - 1;
    for (int32_t operand = stage->loaded[caller] == trial ? output : 0; operand <= output;
         operand++) {
        const Image *image = &trial->images[operand];
        Placement placement = stage->request.placements[slot_of(caller, operand)];
        char *lowest = stage_image(stage, caller, operand);
        if (!footprint_is_sparse(&image->footprint)) {
            int32_t slot = slot_of(caller, operand);
            arena_populate(&stage->arena->populated[slot], lowest - placement.start,
                           stage->arena->layout.slot_sizes[slot], placement.start,
                           image->footprint.span);
        }
        dtype_poison(image->dtype, POISON_PADDING, lowest - placement.before, placement.before);
        image_copy(image, lowest, image->bytes);
        dtype_poison(image->dtype, POISON_PADDING, lowest + image->footprint.span, placement.after);
    }
    stage->loaded[caller] = trial;
}

char *stage_describe(const Stage *stage, int32_t slot, int64_t offset) {
    const assay_tensor *tensor = &stage->request.problem.operands[slot % MAX_OPERANDS];
    int64_t span = (int64_t)footprint_of(tensor).span;
    offset -= (int64_t)stage->request.placements[slot].start;
    if (offset < 0) {
        return g_strdup_printf("%" PRId64 " bytes before the start of %s", -offset, tensor->name);
    }
    if (offset == span) {
        return g_strdup_printf("the first byte past the end of %s (offset %" PRId64 ")",
                               tensor->name, offset);
    }
    if (offset > span) {
        return g_strdup_printf("%" PRId64 " bytes past the end of %s (offset %" PRId64 ")",
                               offset - span, tensor->name, offset);
    }
    return g_strdup_printf("%s at byte offset %" PRId64, tensor->name, offset);
}

/* The offset from the lowest element of the first damage, or INT64_MAX. */
static int64_t find_damage(const Image *image, const char *lowest, Placement placement,
                           bool is_output) {
    size_t span = image->footprint.span;
    size_t found = dtype_find_unpoisoned(image->dtype, lowest - placement.before, placement.before);
    if (found < placement.before) {
        return (int64_t)found - placement.before;
    }
    found =
        is_output ? image_find_spoilt_padding(image, lowest) : image_find_difference(image, lowest);
    if (found != NO_DIFFERENCE) {
        return (int64_t)(found - found % (size_t)image->dtype->size);
    }
    found = dtype_find_unpoisoned(image->dtype, lowest + span, placement.after);
    return found < placement.after ? (int64_t)(span + found) : INT64_MAX;
}

bool stage_inspect(Stage *stage, int32_t caller, Verdict *verdict) {
    const Trial *trial = stage->loaded[caller];
    for (int32_t operand = 0; operand < trial->problem.operand_count; operand++) {
        const Image *image = &trial->images[operand];
        int32_t slot = slot_of(caller, operand);
        Placement placement = stage->request.placements[slot];
        bool is_output = operand == trial->problem.operand_count - 1;
        int64_t offset =
            find_damage(image, stage_image(stage, caller, operand), placement, is_output);
        if (offset == INT64_MAX) {
            continue;
        }
        g_autofree char *where = stage_describe(stage, slot, (int64_t)placement.start + offset);
        if (offset < 0 || offset >= (int64_t)image->footprint.span) {
            verdict_set(verdict, STATUS_FAIL, REASON_OUT_OF_BOUNDS, "the backend wrote %s", where);
        } else if (image_has_element_at(image, (size_t)offset)) {
            verdict_set(verdict, STATUS_FAIL, REASON_INPUT_MODIFIED,
                        "the backend changed its input %s", where);
        } else {
            verdict_set(verdict, STATUS_FAIL, REASON_WROTE_PADDING,
                        "the backend wrote to the padding between the elements of %s", where);
        }
        verdict->operand = 1 + operand;
        stage->loaded[caller] = NULL;
        return false;
    }
    return true;
}
