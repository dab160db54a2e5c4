#include "harness/cases/spelling.h"
#include "harness/commands/options.h"
#include "reports/tally.h"

static int list(const Options *options, GError **error) {
    g_autoptr(Suite) suite = options_load_suite(options, "smoke", error);
    g_auto(Selection) selection = {0};
    if (suite == NULL || !selection_init(&selection, suite, &options->filters, error)) {
        return EXIT_UNDONE;
    }
    CaseSource source = selection_source(&selection);
    g_autoptr(GString) id = g_string_new(NULL);
    for (int64_t index = 0; index < source.count; index++) {
        Case item;
        source.get(source.context, index, &item);
        case_id(&item, id);
        puts(id->str);
    }
    return EXIT_WELL;
}

const Command list_command = {
    .name = "list",
    .arguments = "[PATH...]",
    .summary = "Print the id of each case, without running it.",
    .examples = "  assay list conformance --op copy\n"
                "  assay list -e 'op: matmul, m: 1..64*2, n: 8, k: [3, 5]'\n",
    .takes = TAKES_CASES | TAKES_KINDS,
    .run = list,
};
