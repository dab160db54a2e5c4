#include "backends/gpu/program.h"

#include "backends/common/embed.h"
#include "kernel_texts.h" /* empty: it makes the build depend on the files below */

EMBED(dialect_text, "backends/gpu/kernels/dialect.h");
EMBED(numbers_text, "backends/common/numbers.h");
EMBED(arguments_text, "backends/gpu/kernels/arguments.h");
EMBED(elements_text, "backends/common/elements.h");
EMBED(functions_text, "backends/common/functions.h");
EMBED(operands_text, "backends/gpu/kernels/operands.h");
EMBED(teams_text, "backends/gpu/kernels/teams.h");
EMBED(walk_text, "backends/gpu/kernels/walk.h");
EMBED(products_text, "backends/gpu/kernels/products.h");
EMBED(tiles_cpu_text, "backends/gpu/kernels/tiles_cpu.cl");
EMBED(tiles_gpu_text, "backends/gpu/kernels/tiles_gpu.cl");
EMBED(inner_text, "backends/gpu/kernels/inner.cl");
EMBED(copy_text, "backends/gpu/kernels/copy.cl");
EMBED(map_text, "backends/gpu/kernels/map.cl");
EMBED(rows_text, "backends/gpu/kernels/rows.cl");
EMBED(layers_text, "backends/gpu/kernels/layers.cl");
EMBED(ceilings_text, "backends/gpu/kernels/ceilings.cl");

Variant variant_of(const assay_problem *problem, bool wide) {
    if (wide) {
        return is_all_of_type(problem, ASSAY_F64) ? VARIANT_F64 : VARIANT_ANY_IN_F64;
    }
    return is_all_of_type(problem, ASSAY_F32) ? VARIANT_F32 : VARIANT_ANY_IN_F32;
}

/* A GPU wants many threads that read side by side. A processor runs a group's threads one after
 * another, so each gets long runs, which become vector instructions. */
Tiling tiling_for(bool gpu, Variant variant) {
    bool wide = variant_is_wide(variant);
    int32_t own = wide ? 4 : 8;
    if (gpu) {
        return (Tiling){.threads_down = 16,
                        .threads_across = 16,
                        .own_rows = own,
                        .own_columns = own,
                        .naive_side = 16,
                        .map_thread_bits = 8,
                        .map_side = wide ? 32 : 64,
                        .map_run = variant == VARIANT_ANY_IN_F32 ? 16 : own,
                        .row_thread_bits = 8,
                        .row_run = 2 * own};
    }
    return (Tiling){.threads_down = 16,
                    .threads_across = 2,
                    .own_rows = 4,
                    .own_columns = 4 * own,
                    .naive_side = 8,
                    .map_thread_bits = 5,
                    .map_side = 32,
                    .map_run = 2,
                    .row_thread_bits = 0,
                    .row_run = 2};
}

#define AS_IS(constant)                                                                            \
    { #constant, constant }

char *program_source(KernelFile file, bool gpu, Variant variant) {
    const char *const texts[FILE_COUNT] = {gpu ? tiles_gpu_text : tiles_cpu_text,
                                           inner_text,
                                           copy_text,
                                           map_text,
                                           rows_text,
                                           layers_text,
                                           ceilings_text};
    const char *const headers[] = {dialect_text,  numbers_text,   arguments_text,
                                   elements_text, functions_text, operands_text,
                                   teams_text,    walk_text,      products_text};
    Tiling tiling = tiling_for(gpu, variant);
    const struct {
        const char *name;
        int32_t value;
    } macros[] = {
        {"REAL_BITS", variant_is_wide(variant) ? 64 : 32},
        {"PLAIN", variant == VARIANT_F32 || variant == VARIANT_F64},
        AS_IS(ASSAY_F64),
        AS_IS(ASSAY_F32),
        AS_IS(ASSAY_F16),
        AS_IS(ASSAY_BF16),
        AS_IS(ASSAY_I8),
        AS_IS(ASSAY_U8),
        AS_IS(ASSAY_I32),
        AS_IS(ASSAY_F8E4M3),
        AS_IS(ASSAY_F8E5M2),
        AS_IS(ASSAY_Q8_0),
        AS_IS(ASSAY_Q4_0),
        AS_IS(ASSAY_Q4_K),
        AS_IS(ASSAY_Q6_K),
        AS_IS(ROW_CHUNK),
        {"THREADS_DOWN", tiling.threads_down},
        {"THREADS_ACROSS", tiling.threads_across},
        {"OWN_ROWS", tiling.own_rows},
        {"OWN_COLUMNS", tiling.own_columns},

        {"NAIVE_SIDE", tiling.naive_side},
        {"MAP_THREAD_BITS", tiling.map_thread_bits},
        {"MAP_SIDE", tiling.map_side},
        {"MAP_RUN", tiling.map_run},
        {"ROW_THREAD_BITS", tiling.row_thread_bits},
        {"ROW_RUN", tiling.row_run},
    };
    char *source = NULL;
    size_t size;
    FILE *stream = open_memstream(&source, &size);
    if (stream == NULL) {
        return NULL;
    }
    for (size_t i = 0; i < COUNT_OF(macros); i++) {
        (void)fprintf(stream, "#define %s %d\n", macros[i].name, macros[i].value);
    }
    for (size_t i = 0; i < COUNT_OF(headers); i++) {
        (void)fputs(headers[i], stream);
    }
    (void)fprintf(stream, "#line 1\n%s", texts[file]);
    (void)fclose(stream);
    return source;
}
