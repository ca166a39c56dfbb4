// The C side of main.rs. For each frame of positions on standard input it runs a tick, and prints
// the CPU time that it took and the sum of what it sent.

#define _POSIX_C_SOURCE 199309L

#include "../../tests/c_api/programs/check.h"

#include <time.h>

// A packet's default budget holds at most 300 items.
enum { RUN_PACKETS = 32, RUN_ITEMS = RUN_PACKETS * 300 };

static size_t entities, witnesses;
static float *xs, *ys;
static wc_entity_id *ids;
static wc_packet *packets;
static wc_world *world;
static wc_tick_output *output;

static uint64_t cpu_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static int read_frame(void) {
    return fread(xs, sizeof *xs, entities, stdin) == entities &&
           fread(ys, sizeof *ys, entities, stdin) == entities;
}

static void populate(void) {
    DEFAULTS(wc_config, config);
    DEFAULTS(wc_entity, entity);
    DEFAULTS(wc_witness, witness);
    CHECK(wc_world_new(&config, &world));
    CHECK(wc_tick_output_new(&output));
    entity.has_key = 1;
    for (size_t i = 0; i < entities; i++) {
        entity.key = i;
        CHECK(wc_world_spawn(world, &entity, &ids[i]));
    }
    for (size_t i = 0; i < witnesses; i++) {
        wc_witness_id id;
        witness.entity = ids[i];
        CHECK(wc_world_add_witness(world, &witness, &id));
    }
}

static uint64_t tick(uint64_t now_ns) {
    static uint64_t keys[RUN_ITEMS];
    uint64_t sum = 0;
    size_t packet_count, item_count;
    CHECK(wc_world_set_positions(world, ids, xs, ys, entities));
    CHECK(wc_world_tick(world, now_ns, output));
    CHECK(wc_tick_output_packets(output, packets, sizeof *packets, witnesses, &packet_count));

    DEFAULTS(wc_items, items);
    items.keys = keys;
    items.capacity = RUN_ITEMS;
    for (size_t first = 0; first < packet_count; first += RUN_PACKETS) {
        size_t run = packet_count - first < RUN_PACKETS ? packet_count - first : RUN_PACKETS;
        CHECK(wc_tick_output_items(output, first, run, &items, &item_count));
        for (size_t i = first; i < first + run; i++) {
            sum += packets[i].witness_key + packets[i].number + packets[i].bytes;
        }
        for (size_t i = 0; i < item_count; i++) {
            sum += keys[i];
        }
    }
    return sum;
}

int main(int count, char **arguments) {
    EXPECT(count == 3);
    entities = strtoul(arguments[1], NULL, 10);
    witnesses = strtoul(arguments[2], NULL, 10);
    xs = malloc(entities * sizeof *xs);
    ys = malloc(entities * sizeof *ys);
    ids = malloc(entities * sizeof *ids);
    packets = malloc(witnesses * sizeof *packets);
    EXPECT(xs && ys && ids && packets);
    populate();
    for (uint64_t number = 1; read_frame(); number++) {
        uint64_t start = cpu_ns(), sum = tick(number * 50000000);
        printf("%" PRIu64 " %" PRIu64 "\n", cpu_ns() - start, sum);
        fflush(stdout);
    }
}
