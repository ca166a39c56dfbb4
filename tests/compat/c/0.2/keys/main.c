// A program for worldcell 0.2: a key that is used again in another cell gets a later epoch.

#include <stdio.h>
#include <stdlib.h>
#include <worldcell.h>

#define EXPECT(condition)                                                                          \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "line %d: %s\n%s\n", __LINE__, #condition, wc_last_error());           \
            exit(EXIT_FAILURE);                                                                    \
        }                                                                                          \
    } while (0)
#define OK(call) EXPECT((call) == WC_OK)

int main(void) {
    const uint64_t old_epoch = 1000000;
    wc_handoff_config handoff;
    wc_config config;
    wc_entity entity;
    wc_map *map;
    wc_coordinator *coordinator;
    wc_cell *cell;
    wc_world *world;
    wc_tick_output *output;
    wc_transmit message;
    wc_entity_id id;
    uint64_t epoch;
    OK(wc_handoff_config_init(&handoff, sizeof handoff));
    OK(wc_config_init(&config, sizeof config));
    OK(wc_entity_init(&entity, sizeof entity));
    OK(wc_map_new(0, (wc_rect){-100, -100, 100, 100}, 1, &map));
    OK(wc_coordinator_new(map, &handoff, 1, &coordinator));
    OK(wc_cell_new(&config, 0, &handoff, &cell));
    OK(wc_cell_world(cell, &world));
    OK(wc_tick_output_new(&output));

    uint64_t now_ns = 0;
    wc_handoff_status status;
    do {
        now_ns += 50000000;
        EXPECT(now_ns < 2000000000);
        OK(wc_cell_advance(cell, now_ns, &status));
        while (wc_cell_poll_transmit(cell, &message, sizeof message) == WC_OK) {
            OK(wc_coordinator_handle_message(coordinator, now_ns, message.bytes, message.length));
        }
        OK(wc_coordinator_tick(coordinator, now_ns));
        while (wc_coordinator_poll_transmit(coordinator, &message, sizeof message) == WC_OK) {
            OK(wc_cell_handle_message(cell, now_ns, message.bytes, message.length));
        }
    } while (status != WC_HANDOFF_STATUS_ACTIVE);

    EXPECT(wc_cell_catch_up(cell, UINT64_MAX) == WC_ERROR_INVALID_VALUE);
    OK(wc_cell_catch_up(cell, old_epoch));
    entity.has_key = 1;
    entity.key = 7;
    OK(wc_world_spawn(world, &entity, &id));
    OK(wc_cell_begin_tick(cell, now_ns, output));
    OK(wc_cell_finish_tick(cell, output));
    OK(wc_cell_epoch(cell, id, &epoch));
    EXPECT(epoch > old_epoch);

    OK(wc_tick_output_free(output));
    OK(wc_cell_free(cell));
    OK(wc_coordinator_free(coordinator));
    OK(wc_map_free(map));
    puts("all checks passed");
    return EXIT_SUCCESS;
}
