/* assay: picks the command, and prints any error. */
#include "harness/base/interrupt.h"
#include "harness/base/parallel.h"
#include "harness/base/text.h"
#include "harness/commands/options.h"
#include "reports/console.h"
#include "reports/tally.h"

#include <malloc.h>
#include <signal.h>

static const Command *const commands[] = {
    &run_command, &bench_command,  &fuzz_command,    &list_command,    &backends_command,
    &ops_command, &report_command, &compare_command, &history_command, &record_command};

static void print_help(void) {
    printf("assay checks tensor kernels for correctness and measures their speed.\n\n"
           "Usage: assay COMMAND [OPTION...]\n\n");
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        printf("  %-10s%.*s\n", commands[i]->name, (int)strcspn(commands[i]->summary, "\n"),
               commands[i]->summary);
    }
    printf("\n`assay COMMAND --help` gives its options and examples.\n"
           "Exit status: 0, all is well; 1, a failure or a regression was found;\n"
           "2, the job could not be done.\n");
}

static int dispatch(char **argv, GError **error) {
    const char *word = argv[1];
    if (word == NULL || text_find(word, (const char *[]){"--help", "-h", "help", NULL}) >= 0) {
        print_help();
        return word != NULL ? EXIT_WELL : EXIT_UNDONE;
    }
    if (strcmp(word, "--version") == 0) {
        puts("assay " ASSAY_VERSION);
        return EXIT_WELL;
    }
    const char *names[G_N_ELEMENTS(commands) + 1] = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        names[i] = commands[i]->name;
    }
    int32_t index = text_find(word, names);
    if (index < 0) {
        text_unknown(error, "command", word, names);
        return EXIT_UNDONE;
    }
    g_auto(Options) options = {0};
    if (!options_parse(&options, commands[index], argv, error)) {
        return EXIT_UNDONE;
    }
    parallel_set_width((int32_t)options.jobs);
    return commands[index]->run(&options, error);
}

int main(int argc, char **argv) {
    (void)argc;
    /* Operands come and go with every case. Keeping their memory saves faulting it in again. */
    mallopt(M_MMAP_THRESHOLD, 16 << 20);
    mallopt(M_TRIM_THRESHOLD, 128 << 20);
    /* Inherited as ignored, this would hide how a worker ended. */
    (void)signal(SIGCHLD, SIG_DFL);

    g_autoptr(GError) error = NULL;
    int status = dispatch(argv, &error);
    console_flush(error == NULL ? &error : NULL);
    if (error != NULL) {
        g_autofree char *printable = text_printable(error->message);
        (void)fprintf(stderr, "assay: %s\n", printable);
        status = EXIT_UNDONE;
    }
    return interrupt_signal() != 0 ? 128 + interrupt_signal() : status;
}
