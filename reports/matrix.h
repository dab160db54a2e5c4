/* The table of ops and dtypes by backend. */
#pragma once

#include "reports/tally.h"

void matrix_print(const Tally *tally);

/* The tally's rows, by op and dtype. The caller owns the array. */
GPtrArray *matrix_rows(const Tally *tally);

/* "12/14 FAIL", "12/12  180 GFLOPS", "-". The caller frees it. */
char *matrix_cell_text(const Row *row, guint column);
