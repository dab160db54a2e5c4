#include "harness/runner/records.h"

#include "harness/base/host.h"
#include "harness/base/random.h"
#include "harness/base/text.h"
#include "harness/cases/spelling.h"
#include "harness/judge/arithmetic.h"

#include <inttypes.h>
#include <sys/utsname.h>

/* Given values that would make a longer command stay in their file. */
enum { LONGEST_ENTRY = 4000 };

enum { HASHED_BYTES = 256 << 10 };

static void put(json_t *record, const char *field, json_t *value) {
    json_object_set_new_nocheck(record, field, value);
}

static void put_text(json_t *record, const char *field, const char *text) {
    put(record, field, record_string(text != NULL && *text != '\0' ? text : NULL));
}

static void put_positive(json_t *record, const char *field, double value) {
    put(record, field, record_positive(value));
}

static json_t *new_record(const char *type) {
    json_t *record = json_object();
    put_text(record, "type", type);
    return record;
}

static json_t *record_of_host(void) {
    struct utsname system = {0};
    uname(&system);
    g_autofree char *processor = host_processor_name();
    g_autofree char *distribution = g_get_os_info(G_OS_INFO_KEY_PRETTY_NAME);
    json_t *host = json_object();
    put_text(host, "name", system.nodename);
    put_text(host, "processor", processor);
    put(host, "cores", json_integer(host_processor_count()));
    put_text(host, "architecture", system.machine);
    put_text(host, "os", distribution);
    put_text(host, "kernel", system.release);
    return host;
}

/* A file's start holds its linker's build id, which covers all of its code. */
static uint64_t hash_of_binary(const char *path) {
    g_autoptr(GMappedFile) file = path != NULL ? g_mapped_file_new(path, FALSE, NULL) : NULL;
    size_t size = file != NULL ? g_mapped_file_get_length(file) : 0;
    return size > 0
               ? size + random_key_of(g_mapped_file_get_contents(file), MIN(size, HASHED_BYTES))
               : 0;
}

json_t *record_of_backend(const Instance *instance) {
    const assay_description *description = &instance->hello.description;
    json_t *backend = json_object();
    put_text(backend, "label", instance->label);
    put_text(backend, "name", instance->name);
    put_text(backend, "spec", instance->spec);
    put(backend, "named", json_boolean(instance->named));
    if (instance->hello.kind != HELLO_READY) {
        put_text(backend, "reason", instance->hello.message.text);
        return backend;
    }
    put_text(backend, "library", description->library);
    put_text(backend, "version", description->version);
    put_text(backend, "device", instance->hello.device.name);
    put_text(backend, "driver", description->driver);
    put_text(backend, "kernel", description->kernel);
    put(backend, "build",
        json_sprintf("%016" PRIx64, hash_of_binary(instance->arguments->pdata[0]) +
                                        hash_of_binary(instance_property(instance, "file"))));
    json_t *properties = json_object();
    for (int32_t i = 0; i < ASSAY_MAX_PROPERTIES && *description->properties[i].name != '\0'; i++) {
        g_autofree char *name = g_utf8_make_valid(description->properties[i].name, -1);
        put_text(properties, name, description->properties[i].value);
    }
    put(backend, "properties", properties);
    return backend;
}

static json_t *record_of_backends(const GPtrArray *instances) {
    json_t *backends = json_array();
    for (guint i = 0; i < instances->len; i++) {
        json_array_append_new(backends, record_of_backend(instances->pdata[i]));
    }
    return backends;
}

json_t *record_of_waiver(const Waiver *waiver) {
    json_t *record = json_object();
    put_text(record, "file", waiver->document->name);
    put(record, "line", json_integer(waiver->node->line));
    put_text(record, "reason", waiver->reason);
    return record;
}

static json_t *waivers_in_force(const Roster *roster, const Known *known) {
    json_t *waivers = json_array();
    for (guint i = 0; i < known->waivers->len; i++) {
        bool in_force = false;
        for (guint j = 0; j < roster->instances->len; j++) {
            in_force |= waiver_is_for(known->waivers->pdata[i], roster->instances->pdata[j]);
        }
        if (in_force) {
            json_array_append_new(waivers, record_of_waiver(known->waivers->pdata[i]));
        }
    }
    return waivers;
}

json_t *record_of_run(const char *command, uint64_t seed, const Roster *roster,
                      const Known *known) {
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *time = g_date_time_format_iso8601(now);
    json_t *run = new_record("run");
    put(run, "format", json_integer(RECORD_FORMAT));
    put_text(run, "version", ASSAY_VERSION);
    put_text(run, "time", time);
    put_text(run, "command", command);
    put(run, "seed", json_integer((json_int_t)seed));
    put(run, "host", record_of_host());
    put(run, "waivers", waivers_in_force(roster, known));
    put(run, "backends", record_of_backends(roster->instances));
    put(run, "unavailable", record_of_backends(roster->unavailable));
    return run;
}

static void append_word(GString *command, const char *option, const char *value) {
    g_autofree char *word = text_shell_word(value);
    g_string_append_printf(command, "%s%s", option, word);
}

char *repro_command(const Invocation *invocation, const Instance *instance, const Case *cases,
                    int32_t count, uint64_t seed, const char *extra) {
    GString *command = g_string_new(NULL);
    append_word(command, "", invocation->program);
    g_string_append(command, " run");
    for (const Case *item = cases; item < cases + count; item++) {
        g_autofree char *entry = case_entry(item);
        if (strlen(entry) <= LONGEST_ENTRY || item->file == NULL || strcmp(item->file, "-e") == 0) {
            append_word(command, " -e ", entry);
            continue;
        }
        g_autoptr(GString) id = g_string_new(NULL);
        case_id(item, id);
        append_word(command, " ", item->file);
        append_word(command, " --filter ", id->str);
    }
    append_word(command, " -b ", instance->spec);
    g_string_append_printf(command, " --seed %" PRIu64, seed);
    if (invocation->timeout > 0) {
        g_string_append(command, " --timeout ");
        text_append_real(command, invocation->timeout);
    }
    g_string_append(command, extra != NULL ? extra : "");
    return g_string_free(command, FALSE);
}

json_t *record_of_result(const Invocation *invocation, const Instance *instance,
                         const Subject *subject, uint64_t seed, const Verdict *verdict) {
    const Case *item = &subject->item;
    bool passed = verdict->reason == REASON_NONE;
    double seconds = passed ? verdict->seconds : 0; /* a wrong kernel gets no speed */
    g_autofree char *arithmetic =
        verdict->declared ? arithmetic_describe(&verdict->arithmetic) : NULL;
    g_autofree char *repro = passed || verdict->reason >= REASON_UNSUPPORTED
                                 ? NULL
                                 : repro_command(invocation, instance, item, 1, seed, NULL);
    json_t *result = new_record("result");
    put_text(result, "case", subject->id->str);
    put_text(result, "op", item->op->name);
    put_text(result, "dtype", item->problem.operands[0].dtype_name);
    put_text(result, "backend", instance->label);
    put_text(result, "status", status_names[verdict->status]);
    put_text(result, "reason", reason_names[verdict->reason]);
    put_text(result, "message", verdict->message);
    put_text(result, "arithmetic", arithmetic);
    put(result, "error", verdict->method != NULL ? json_real(verdict->error) : json_null());
    put(result, "calls", json_integer(verdict->calls));
    put_positive(result, "seconds", seconds);
    put_positive(result, "gflops", subject->cost.flops / seconds / 1e9);
    put_positive(result, "gbps", subject->cost.bytes / seconds / 1e9);
    put_text(result, "repro", repro);
    put_text(result, "method", verdict->method);
    put_text(result, "bound", item->op->memory_bound ? "memory" : "compute");
    put(result, "seed", json_integer((json_int_t)seed));
    const char *const optional[][2] = {{"name", item->name},
                                       {"map", verdict->map},
                                       {"dump", verdict->dump},
                                       {"waiver", verdict->waiver}};
    for (size_t i = 0; i < G_N_ELEMENTS(optional); i++) {
        if (optional[i][1] != NULL) {
            put_text(result, optional[i][0], optional[i][1]);
        }
    }
    if (passed) {
        put(result, "repeatable", json_boolean(!verdict->bits_vary));
    }
    return result;
}

json_t *record_of_summary(const Tally *tally, double seconds) {
    json_t *summary = new_record("summary");
    for (Status status = 0; status < STATUS_COUNT; status++) {
        put(summary, status_names[status], json_integer(tally->total.of[status]));
    }
    put(summary, "seconds", json_real(seconds));
    return summary;
}
