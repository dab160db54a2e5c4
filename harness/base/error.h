/* Errors travel up as a GError with their cause, and are printed once, at the top. */
#pragma once

#include <glib.h>
#include <stdbool.h>

void error_set(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Sets the error and is false: `return fail(error, "no %s", name);`. */
#define fail(error, ...) (error_set(error, __VA_ARGS__), false)
