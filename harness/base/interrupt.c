#include "harness/base/interrupt.h"

#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/eventfd.h>

static atomic_int received;
static int descriptor = -1;

static void note_signal(int number) {
    received = number;
    eventfd_write(descriptor, 1);
}

void interrupt_catch(void) {
    descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    const struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) { /* nohup */
        sigaction(SIGHUP, &action, NULL);
    }
}

int interrupt_signal(void) {
    return received;
}

int interrupt_descriptor(void) {
    return descriptor;
}
