#include "reports/reporter.h"

#include "reports/console.h"
#include "reports/progress.h"
#include "reports/results_file.h"
#include "reports/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    const char *path;
    int descriptor;
} Output;

struct Reporter {
    Digest *digest;
    GArray *outputs;
    bool live;
    Progress progress;
};

bool reporter_check_paths(char **paths, GError **error) {
    for (char **path = paths; path != NULL && *path != NULL; path++) {
        const char *extension = strrchr(*path, '.');
        if (extension == NULL || g_ascii_strcasecmp(extension, ".jsonl") != 0) {
            return fail(error, "-o %s: the name must end in .jsonl", *path);
        }
    }
    return true;
}

Reporter *reporter_open(char **paths, bool live, GError **error) {
    g_autoptr(Reporter) reporter = g_new(Reporter, 1);
    *reporter = (Reporter){digest_new(), g_array_new(FALSE, FALSE, sizeof(Output)), .live = live};
    for (char **path = paths; path != NULL && *path != NULL; path++) {
        Output output = {*path, open(*path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666)};
        if (output.descriptor < 0) {
            error_set(error, "cannot write %s: %s", *path, g_strerror(errno));
            return NULL;
        }
        g_array_append_val(reporter->outputs, output);
    }
    for (guint i = 0; i < reporter->outputs->len; i++) {
        Output output = g_array_index(reporter->outputs, Output, i);
        if (ftruncate(output.descriptor, 0) != 0 && errno != EINVAL) { /* a pipe has no length */
            error_set(error, "cannot write %s: %s", output.path, g_strerror(errno));
            return NULL;
        }
    }
    return g_steal_pointer(&reporter);
}

bool reporter_add(Reporter *reporter, json_t *record, GError **error) {
    for (guint i = 0; i < reporter->outputs->len; i++) {
        Output output = g_array_index(reporter->outputs, Output, i);
        if (!results_write(output.descriptor, record, error)) {
            g_prefix_error(error, "cannot write %s: ", output.path);
            return false;
        }
    }
    bool new_failure = digest_add(reporter->digest, record);
    if (record_is(record, "run")) {
        terminal_print_run(record);
        reporter->progress = progress_start(record);
    } else if (reporter->live && record_is(record, "result")) {
        if (new_failure) {
            terminal_print_first_failure(record);
        }
        progress_show(&reporter->progress, reporter->digest->tally);
    }
    return true;
}

const Tally *reporter_tally(const Reporter *reporter) {
    return reporter->digest->tally;
}

int reporter_finish(Reporter *reporter, GError **error) {
    terminal_print_ending(reporter->digest);
    for (guint i = 0; i < reporter->outputs->len; i++) {
        Output *output = &g_array_index(reporter->outputs, Output, i);
        int descriptor = output->descriptor;
        output->descriptor = -1;
        if (close(descriptor) != 0) {
            error_set(error, "cannot write %s: %s", output->path, g_strerror(errno));
            return EXIT_UNDONE;
        }
    }
    g_autoptr(GString) causes = g_string_new(NULL);
    return tally_conclude(reporter->digest->tally, causes);
}

void reporter_free(Reporter *reporter) {
    for (guint i = 0; i < reporter->outputs->len; i++) {
        close(g_array_index(reporter->outputs, Output, i).descriptor);
    }
    g_array_unref(reporter->outputs);
    digest_free(reporter->digest);
    g_free(reporter);
}
