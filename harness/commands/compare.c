#include "harness/commands/options.h"
#include "reports/comparison.h"

static int compare(const Options *options, GError **error) {
    if (g_strv_length(options->arguments) < 2) {
        error_set(error, "compare needs an old and a new results file");
        return EXIT_UNDONE;
    }
    g_autoptr(Reporter) reporter = reporter_open(options->outputs);
    double threshold = options->threshold > 0 ? options->threshold : BETWEEN_RUNS_THRESHOLD;
    return comparison_report(options->arguments, threshold, options->strict, reporter, error)
               ? reporter_finish(reporter, error)
               : EXIT_UNDONE;
}

const Command compare_command = {
    .name = "compare",
    .arguments = "OLD... NEW",
    .summary = "Show what has changed between stored runs, and exit 1 if anything is worse.\n"
               "Speed is compared for bench's results, with a threshold of 25% by default.",
    .examples = "  assay compare main.jsonl branch.jsonl -o comment.md\n"
                "  assay compare monday.jsonl tuesday.jsonl today.jsonl --threshold 15\n",
    .takes = TAKES_OUTPUT | TAKES_THRESHOLD | TAKES_STRICT,
    .run = compare,
};
