// Replaces the allocator, as many servers do, and counts what the library takes from it.

#include "check.h"

enum { ENTITIES = 100, ITEMS = ENTITIES * ENTITIES, ALIGNMENT = 128 };

static _Alignas(ALIGNMENT) char arena[64 << 20];
static size_t used, allocations;

// Nothing is used twice, so every block starts as zeros.
void *malloc(size_t size) {
    allocations++;
    void *block = &arena[used];
    used += (size / ALIGNMENT + 1) * ALIGNMENT;
    return used <= sizeof arena ? block : NULL;
}

void *calloc(size_t count, size_t size) {
    return malloc(count * size);
}

void *realloc(void *old, size_t size) {
    void *block = malloc(size);
    return old && block ? memmove(block, old, size) : block;
}

int posix_memalign(void **block, size_t alignment, size_t size) {
    *block = alignment <= ALIGNMENT ? malloc(size) : NULL;
    return *block == NULL;
}

void free(void *block) {
    (void)block;
}

static size_t allocations_in_tick(wc_world *world, wc_tick_output *output, wc_entity_id *ids) {
    static float xs[ENTITIES], ys[ENTITIES];
    static wc_packet packets[ENTITIES];
    static uint64_t keys[ITEMS], now_ns;
    size_t before = allocations, count;

    now_ns++;
    for (int i = 0; i < ENTITIES; i++) {
        xs[i] = (float)i;
        ys[i] = (float)(now_ns % 2);
    }
    CHECK(wc_world_set_positions(world, ids, xs, ys, ENTITIES));
    CHECK(wc_world_tick(world, now_ns, output));
    CHECK(wc_tick_output_packets(output, packets, sizeof *packets, ENTITIES, &count));
    DEFAULTS(wc_items, items);
    items.keys = keys;
    items.capacity = ITEMS;
    CHECK(wc_tick_output_items(output, 0, count, &items, &count));
    EXPECT(count > 0);
    return allocations - before;
}

int main(void) {
    wc_entity_id ids[ENTITIES];
    wc_world *world = crowded_world(ENTITIES, ids);
    wc_tick_output *output;
    CHECK(wc_tick_output_new(&output));
    EXPECT(allocations_in_tick(world, output, ids) > 0);
    for (int tick = 0; tick < 100; tick++) {
        allocations_in_tick(world, output, ids);
    }
    printf("a warm tick allocates %zu times\n", allocations_in_tick(world, output, ids));
}
