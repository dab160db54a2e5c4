/* Must fail under the sanitizers, to show that a leak in a real test would. */
#include <criterion/criterion.h>
#include <glib.h>

Test(sanitizers, notice_a_leak) {
    for (int i = 0; i < 8; i++) {
        cr_assert_not_null(g_strdup("lost"));
    }
}
