// What the checks share.

#include "compat.h"

#include <stdio.h>
#include <stdlib.h>

static unsigned checks;

void expect(int holds, const char *text, const char *file, int line) {
    checks++;
    if (!holds) {
        fprintf(stderr, "%s:%d: %s\nlast error: %s\n", file, line, text, wc_last_error());
        exit(EXIT_FAILURE);
    }
}

int is_some(wc_status status, const char *text, const char *file, int line) {
    expect(status >= 0, text, file, line);
    return status == WC_OK;
}

wc_entity_id spawn(wc_world *world, uint64_t key, float x, float y) {
    wc_entity_id id;
    DEFAULTS(wc_entity, entity);
    entity.has_key = 1;
    entity.key = key;
    OK(wc_world_spawn(world, &entity, &id));
    OK(wc_world_teleport(world, id, x, y));
    return id;
}

two_cells open_space(const wc_handoff_config *config) {
    two_cells made = {0};
    wc_map *map;
    DEFAULTS(wc_config, world);
    OK(wc_map_new(0, (wc_rect){0, 0, 200, 100}, 2, &map));
    OK(wc_coordinator_new(map, config, 1, &made.coordinator));
    OK(wc_map_free(map));
    for (wc_cell_id id = 0; id < 2; id++) {
        OK(wc_cell_new(&world, id, config, &made.cells[id]));
        OK(wc_cell_world(made.cells[id], &made.worlds[id]));
        OK(wc_tick_output_new(&made.outputs[id]));
    }
    return made;
}

static void carry(two_cells *space, const wc_transmit *message) {
    uint64_t now_ns = space->now_ns;
    if (message->to == WC_COORDINATOR) {
        OK(wc_coordinator_handle_message(space->coordinator, now_ns, message->bytes,
                                         message->length));
    } else {
        OK(wc_cell_handle_message(space->cells[message->to], now_ns, message->bytes,
                                  message->length));
    }
}

void advance_space(two_cells *space) {
    wc_transmit message;
    space->now_ns += TICK_NS;
    for (int id = 0; id < 2; id++) {
        while (SOME(wc_cell_poll_transmit(space->cells[id], &message, sizeof message))) {
            carry(space, &message);
        }
    }
    OK(wc_coordinator_tick(space->coordinator, space->now_ns));
    while (SOME(wc_coordinator_poll_transmit(space->coordinator, &message, sizeof message))) {
        carry(space, &message);
    }
}

void close_space(two_cells *space) {
    OK(wc_coordinator_free(space->coordinator));
    for (int id = 0; id < 2; id++) {
        OK(wc_cell_free(space->cells[id]));
        OK(wc_tick_output_free(space->outputs[id]));
    }
}

int main(void) {
    EXPECT(wc_version() >= WC_VERSION);
    check_sight();
    check_sending();
    check_operation();
    check_replication();
    printf("%u checks passed\n", checks);
    return EXIT_SUCCESS;
}
