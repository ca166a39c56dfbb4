// While one thread ticks a world, others push to its inbox, read an earlier tick's output, make
// and free objects, and have errors of their own.

#include "check.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

enum { THREADS = 4, SPAWNS = 1975, WITNESSES = 100, RANGE = WITNESSES / THREADS };

static wc_inbox *inbox;
static wc_tick_output *earlier;
static atomic_size_t next_thread, finished, items_read;

static void *work(void *unused) {
    size_t thread = next_thread++, count;
    uint64_t keys[RANGE * WITNESSES];
    DEFAULTS(wc_items, items);
    items.keys = keys;
    items.capacity = RANGE * WITNESSES;
    CHECK(wc_tick_output_items(earlier, thread * RANGE, RANGE, &items, &count));
    items_read += count;

    char own_error[64];
    snprintf(own_error, sizeof own_error, "%zu is not a wc_outcome", 10 + thread);
    DEFAULTS(wc_entity, entity);
    entity.y = 5000;
    for (int i = 0; i < SPAWNS; i++) {
        wc_status status;
        while ((status = wc_inbox_spawn(inbox, &entity)) == WC_ERROR_INBOX_FULL) {
            sched_yield();
        }
        CHECK(status);

        wc_plan *plan;
        CHECK(wc_plan_new(&plan));
        CHECK(wc_plan_free(plan));
        EXPECT(wc_plan_free(plan) == WC_ERROR_STALE_HANDLE);

        EXPECT(wc_inbox_complete_chunk(inbox, 1, 10 + (uint32_t)thread) < 0);
        EXPECT(strcmp(wc_last_error(), own_error) == 0);
    }
    finished++;
    return unused;
}

int main(void) {
    wc_entity_id ids[WITNESSES];
    wc_world *world = crowded_world(WITNESSES, ids);
    wc_tick_output *output;
    wc_tick_stats stats;
    CHECK(wc_world_inbox(world, &inbox));
    CHECK(wc_tick_output_new(&earlier));
    CHECK(wc_tick_output_new(&output));
    CHECK(wc_world_tick(world, 0, earlier));
    CHECK(wc_tick_output_stats(earlier, &stats, sizeof stats));

    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        EXPECT(pthread_create(&threads[i], NULL, work, NULL) == 0);
    }
    for (int is_last = 0; !is_last;) {
        is_last = finished == THREADS;
        CHECK(wc_world_tick(world, 0, output));
    }
    for (int i = 0; i < THREADS; i++) {
        EXPECT(pthread_join(threads[i], NULL) == 0);
    }

    size_t entities;
    CHECK(wc_world_entity_count(world, &entities));
    EXPECT(items_read == stats.enters && items_read > 0);
    EXPECT(wc_last_error()[0] == 0);
    printf("%zu entities, and every item read once\n", entities);
}
