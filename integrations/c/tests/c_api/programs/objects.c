// Fills the table of objects, empties it, and fills it again.

#include "check.h"

static wc_inbox *first[WC_MAX_OBJECTS], *second[WC_MAX_OBJECTS];

static size_t fill(const wc_world *world, wc_inbox **inboxes) {
    size_t count = 0;
    wc_status status;
    while ((status = wc_world_inbox(world, &inboxes[count])) == WC_OK) {
        count++;
    }
    EXPECT(status == WC_ERROR_LIMIT_EXCEEDED && inboxes[count] == NULL);
    return count;
}

int main(void) {
    const wc_world *world = crowded_world(0, NULL);
    size_t count = fill(world, first);
    EXPECT(count == WC_MAX_OBJECTS - 1);
    puts(wc_last_error());
    for (size_t i = 0; i < count; i++) {
        CHECK(wc_inbox_free(first[i]));
    }
    EXPECT(fill(world, second) == count);
    for (size_t i = 0; i < count; i++) {
        EXPECT(wc_inbox_free(first[i]) == WC_ERROR_STALE_HANDLE);
        CHECK(wc_inbox_free(second[i]));
    }
}
