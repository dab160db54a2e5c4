#include "harness/base/host.h"

#include <glib.h>
#include <math.h>
#include <sched.h>
#include <string.h>
#include <sys/utsname.h>
#include <time.h>

char *host_own_path(const char *name) {
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(program != NULL ? program : ".");
    return g_build_filename(folder, name, NULL);
}

/* The rest of the line after `label` in one of the kernel's text files, or NULL. */
static char *read_field(const char *path, const char *label) {
    g_autofree char *text = NULL;
    const char *at = g_file_get_contents(path, &text, NULL, NULL) ? strstr(text, label) : NULL;
    if (at == NULL) {
        return NULL;
    }
    at += strlen(label);
    at += strspn(at, " \t:");
    return g_strndup(at, strcspn(at, "\n"));
}

static double read_number(const char *folder, const char *file, const char *label, double absent) {
    g_autofree char *path = g_build_filename(folder, file, NULL);
    g_autofree char *field = read_field(path, label);
    return field != NULL && g_ascii_isdigit(*field) ? g_ascii_strtod(field, NULL) : absent;
}

char *host_processor_name(void) {
    char *name = read_field("/proc/cpuinfo", "model name");
    struct utsname system;
    return name != NULL ? name : g_strdup(uname(&system) == 0 ? system.machine : "unknown");
}

int32_t host_processor_count(void) {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

void host_move_to(int32_t turn) {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) {
        return;
    }
    turn %= CPU_COUNT(&allowed);
    cpu_set_t one;
    CPU_ZERO(&one);
    for (size_t processor = 0; CPU_COUNT(&one) == 0; processor++) {
        if (CPU_ISSET(processor, &allowed) && turn-- == 0) {
            CPU_SET(processor, &one);
        }
    }
    sched_setaffinity(0, sizeof one, &one);
    sched_setaffinity(0, sizeof allowed, &allowed);
}

int32_t host_current_processor(void) {
    cpu_set_t allowed;
    int32_t turn = 0;
    int current = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? sched_getcpu() : 0;
    for (int processor = 0; processor < current; processor++) {
        turn += CPU_ISSET((size_t)processor, &allowed) != 0;
    }
    return turn;
}

double host_private_peak(int process) {
    g_autofree char *folder = g_strdup_printf("/proc/%d", process);
    return 1024 * (read_number(folder, "status", "VmHWM", 0) -
                   read_number(folder, "status", "RssShmem", 0) -
                   read_number(folder, "status", "RssFile", 0));
}

void host_forget_peak(int process) {
    g_autofree char *path = g_strdup_printf("/proc/%d/clear_refs", process);
    g_file_set_contents_full(path, "5", 1, G_FILE_SET_CONTENTS_NONE, 0, NULL);
}

double host_available_memory(void) {
    double available = 1024 * read_number("/proc", "meminfo", "MemAvailable", HUGE_VAL);
    g_autofree char *group = read_field("/proc/self/cgroup", "0::");
    g_autofree char *folder = g_build_filename("/sys/fs/cgroup", group, NULL);
    while (g_str_has_prefix(folder, "/sys/fs/cgroup")) {
        double used = read_number(folder, "memory.stat", "anon ", 0);
        available = fmin(available, read_number(folder, "memory.max", "", HUGE_VAL) - used);
        *strrchr(folder, '/') = '\0';
    }
    return available;
}

static time_t first_second;

__attribute__((constructor)) static void start_clock(void) {
    first_second = (time_t)host_seconds();
}

double host_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    /* From the start of the process, so that a double keeps every nanosecond. */
    return (double)(now.tv_sec - first_second) + 1e-9 * (double)now.tv_nsec;
}
