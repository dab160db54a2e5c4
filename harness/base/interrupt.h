/* Turns Ctrl-C, SIGTERM and SIGHUP into a request to stop, so that a run can end tidily. */
#pragma once

void interrupt_catch(void);

/* The signal that arrived, or 0. */
int interrupt_signal(void);

/* For poll(): readable once a signal has arrived. */
int interrupt_descriptor(void);
