#include "harness/cases/number.h"

#include <errno.h>
#include <math.h>
#include <string.h>

/* Far above any size, and safe to add and subtract. */
#define LARGEST_INTEGER 0x1p53

bool number_parse_real(const char *text, double *real, GError **error) {
    const char *unsigned_part = text + (*text == '-' || *text == '+');
    if (g_ascii_strcasecmp(unsigned_part, ".inf") == 0 || g_ascii_strcasecmp(text, ".nan") == 0) {
        *real = copysign(g_ascii_strtod(unsigned_part + 1, NULL), *text == '-' ? -1 : 1);
        return true;
    }
    char *end;
    *real = g_ascii_strtod(text, &end);
    if (end == text || *end != '\0') {
        return fail(error, "'%.80s' is not a number%s", text,
                    *end == ',' ? "; write decimals with a point, and lists in [brackets]" : "");
    }
    if (errno == ERANGE && isinf(*real)) {
        return fail(error, "'%.80s' overflows", text);
    }
    return true;
}

/* Reads one term and moves `at` past it; NaN if there is none. */
static double read_term(const char **at) {
    char digits[32];
    size_t length = 0;
    const char *start = *at += strspn(*at, " ");
    for (; length + 1 < sizeof digits; ++*at) {
        char next = **at;
        bool sign = *at == start && (next == '-' || next == '+');
        bool inside = *at != start && strchr(".eE", next) != NULL && next != '\0' &&
                      g_ascii_isdigit((*at)[1]);
        if (sign || inside || g_ascii_isdigit(next)) {
            digits[length++] = next;
        } else if (next != '_') {
            break;
        }
    }
    digits[length] = '\0';
    char *end;
    double value = g_ascii_strtod(digits, &end);
    if (length + 1 == sizeof digits) {
        return HUGE_VAL;
    }
    if (end == digits || *end != '\0') {
        return (double)NAN;
    }
    if (**at == '^' && g_ascii_isdigit((*at)[1])) {
        value = copysign(pow(fabs(value), (double)g_ascii_strtoull(*at + 1, &end, 10)), value);
        *at = end;
    }
    *at += strspn(*at, " ");
    return value;
}

/* A term, which a power may follow with an offset unless a `+` there means a range's step. */
static double read_integer(const char **at, bool plus_is_step) {
    const char *start = *at;
    double value = read_term(at);
    bool power = memchr(start, '^', (size_t)(*at - start)) != NULL;
    if (power && (**at == '-' || (**at == '+' && !plus_is_step))) {
        double sign = *(*at)++ == '-' ? -1 : 1;
        value += sign * read_term(at);
    }
    return value;
}

static bool check_integer(const char *text, double value, bool complete, GError **error) {
    if (fabs(value) >= LARGEST_INTEGER) {
        return fail(error, "'%.80s' overflows", text);
    }
    if (!complete || value != floor(value)) {
        return fail(error, "'%.80s' is not a whole number%s", text,
                    strchr(text, ',') != NULL ? "; write a list in [brackets]" : "");
    }
    /* [1,000] is a list of two, and YAML 1.1 reads 010 as eight. */
    if (text[0] == '0' && g_ascii_isdigit(text[1])) {
        return fail(error, "'%.80s' is ambiguous; write it without leading zeros or separators",
                    text);
    }
    const char *point = strchr(text, '.');
    if (point != NULL && strcmp(point, ".000") == 0) {
        return fail(error, "'%.80s' is ambiguous; write it without the point", text);
    }
    return true;
}

bool number_parse_integer(const char *text, int64_t *integer, GError **error) {
    const char *at = text;
    double value = read_integer(&at, false);
    if (!check_integer(text, value, *at == '\0', error)) {
        return false;
    }
    *integer = (int64_t)value;
    return true;
}

bool number_parse_range(const char *text, Range *range, GError **error) {
    *range = (Range){.step = 1, .count = 1};
    if (strstr(text, "..") == NULL) {
        return number_parse_integer(text, &range->first, error);
    }
    const char *at = text;
    double first = read_integer(&at, false);
    double last = (double)NAN;
    double step = 1;
    if (g_str_has_prefix(at, "..")) {
        at += 2;
        last = read_integer(&at, true);
    }
    if (*at == '+' || *at == '*') {
        range->geometric = *at++ == '*';
        step = read_term(&at);
    }
    if (*at != '\0' || isnan(first + last + step)) {
        return fail(error, "'%.80s' is not a range; write A..B, A..B+STEP or A..B*FACTOR", text);
    }
    if (!check_integer(text, first, true, error) || !check_integer(text, last, true, error) ||
        !check_integer(text, step, true, error)) {
        return false;
    }
    if (last < first) {
        return fail(error, "the range '%.80s' is empty; write the smaller end first", text);
    }
    if (range->geometric ? first < 1 || step < 2 : step < 1) {
        return fail(error, "the range '%.80s' never reaches its end", text);
    }
    range->first = (int64_t)first;
    range->step = (int64_t)step;
    if (range->geometric) {
        for (int64_t value = range->first; value <= (int64_t)last / range->step; range->count++) {
            value *= range->step;
        }
    } else {
        range->count = ((int64_t)last - range->first) / range->step + 1;
    }
    return true;
}

int64_t range_at(const Range *range, int64_t index) {
    if (!range->geometric) {
        return range->first + index * range->step;
    }
    int64_t value = range->first;
    for (int64_t i = 0; i < index; i++) {
        value *= range->step;
    }
    return value;
}

bool range_contains(const Range *range, int64_t value) {
    if (!range->geometric) {
        int64_t distance = value - range->first;
        return distance >= 0 && distance % range->step == 0 &&
               distance / range->step < range->count;
    }
    for (int64_t i = 0; i < range->count; i++) {
        if (range_at(range, i) == value) {
            return true;
        }
    }
    return false;
}
