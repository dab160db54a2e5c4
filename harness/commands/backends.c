#include "harness/commands/options.h"
#include "harness/runner/records.h"
#include "reports/console.h"
#include "reports/digest.h"

static void print_instance(const Instance *instance) {
    static const char indent[] = "    ";
    g_autoptr(json_t) backend = record_of_backend(instance);
    bool ready = instance->hello.kind == HELLO_READY;
    g_autofree char *text = ready
                                ? digest_describe_backend(backend)
                                : g_strconcat("unavailable: ", instance->hello.message.text, NULL);
    console_print_padded(INK_BOLD, instance->label, 10);
    console_print(ready ? INK_GREEN : INK_YELLOW, " %s", text);
    console_print(INK_PLAIN, "\n");
    console_print_block(INK_PLAIN, indent, instance->hello.summary);
    const char *name;
    const json_t *value;
    json_t *properties = json_object_get(backend, "properties");
    json_object_foreach (properties, name, value) {
        console_print(INK_PLAIN, "%s%s: %s\n", indent, name, record_text(properties, name));
    }
    console_print_block(INK_DIM, indent, instance->hello.options.text);
}

static int backends(const Options *options, GError **error) {
    g_auto(Roster) roster = {0};
    worker_set_echo(options->verbose);
    if (!roster_open(&roster, options->backends, error)) {
        return EXIT_UNDONE;
    }
    for (guint i = 0; i < roster.instances->len; i++) {
        print_instance(roster.instances->pdata[i]);
    }
    for (guint i = 0; i < roster.unavailable->len; i++) {
        print_instance(roster.unavailable->pdata[i]);
    }
    console_print(INK_DIM,
                  "\nEach also takes label=, threads=, device=, compute= and env.NAME=.\n");
    return roster_require(&roster, error) ? EXIT_WELL : EXIT_UNDONE;
}

const Command backends_command = {
    .name = "backends",
    .summary = "List each backend and device with its options, or why it is unavailable.",
    .examples = "  assay backends\n"
                "  assay backends -b blas:lib=libblis.so.4 -b opencl:device=gpu\n",
    .takes = TAKES_BACKENDS,
    .run = backends,
};
