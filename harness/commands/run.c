#include "harness/commands/campaign.h"
#include "reports/tally.h"

static int run(const Options *options, GError **error) {
    g_autoptr(Suite) suite = options_load_suite(options, "smoke", error);
    g_auto(Selection) selection = {0};
    if (suite == NULL || !selection_init(&selection, suite, &options->filters, error)) {
        return EXIT_UNDONE;
    }
    g_autofree char *hash = g_strdup_printf("%016" G_GINT64_MODIFIER "x", selection.hash);
    g_autoptr(json_t) details =
        json_pack("{s:s, s:I, s:I}", "suite_hash", hash, "selected",
                  (json_int_t)selection.indices->len, "total", (json_int_t)selection.total);
    return campaign_run(options, selection_source(&selection), false, details, error);
}

const Command run_command = {
    .name = "run",
    .arguments = "[PATH...]",
    .summary = "Check every case on every backend.\n"
               "A PATH is a case file, a folder, or a shipped suite: smoke (the default) or "
               "conformance.",
    .examples = "  assay run\n"
                "  assay run conformance -b blas:lib=libblis.so.4 -o results.jsonl\n"
                "  assay run -e 'op: matmul, m: 1024, n: 1024, k: 1024' -b simd -b blas\n"
                "  assay run my-cases.yaml --op matmul --dtype f16,bf16 --duration 600\n",
    .takes =
        TAKES_CASES | TAKES_KINDS | TAKES_BACKENDS | TAKES_OUTPUT | TAKES_CHECKING | TAKES_REPEAT,
    .run = run,
};
