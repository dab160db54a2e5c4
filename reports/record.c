#include "reports/record.h"

#include "harness/base/text.h"

const char *const status_names[STATUS_COUNT + 1] = {
    "pass", "fail", "crash", "timeout", "error", "unsupported", "known", "fixed",
};

const char *record_text(const json_t *record, const char *field) {
    const char *text = json_string_value(json_object_get(record, field));
    return text != NULL ? text : "";
}

double record_number(const json_t *record, const char *field) {
    return json_number_value(json_object_get(record, field));
}

int64_t record_count(const json_t *record, const char *field) {
    return (int64_t)CLAMP(record_number(record, field), 0, 0x1p53);
}

bool record_is(const json_t *record, const char *type) {
    return strcmp(record_text(record, "type"), type) == 0;
}

Status record_status(const json_t *record) {
    int32_t index = text_find(record_text(record, "status"), status_names);
    return index < 0 ? STATUS_COUNT : (Status)index;
}

json_t *record_string(const char *text) {
    if (text == NULL) {
        return json_null();
    }
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string_nocheck(valid);
}
