// Cell 0 in the west, and cell 1 below cell 2 in the east. One of them dies and one retires.

#include "compat.h"

enum { CELLS = 3, KINDS = 8, PLAYER = 1, GUARD = 2, HERMIT = 3 };

static wc_handoff_config shared;
static wc_coordinator *coordinator;
static wc_cell *cells[CELLS];
static wc_world *worlds[CELLS];
static wc_checkpoint checkpoints[CELLS];
static wc_tick_output *outputs[CELLS];
static wc_plan *plan;
static uint64_t now_ns;
static int is_cut_off[CELLS], is_balancing;

// The latest event of each kind, and what the player's client has been told.
static wc_cell_event seen[CELLS][KINDS];
static wc_coordinator_event announced[KINDS];
static char letter[8];
static unsigned enters, leaves;

static void deliver(const wc_transmit *message) {
    if (message->to == WC_COORDINATOR) {
        OK(wc_coordinator_handle_message(coordinator, now_ns, message->bytes, message->length));
    } else if (!is_cut_off[message->to]) {
        OK(wc_cell_handle_message(cells[message->to], now_ns, message->bytes, message->length));
    }
}

static int serve_cell(wc_cell_id id) {
    wc_offload offload;
    wc_cell_event event;
    wc_transmit message;
    int messages = 0;
    while (SOME(wc_cell_poll_offload(cells[id], &offload, sizeof offload))) {
        EXPECT(offload.from == id && offload.to != id);
        OK(wc_cell_hand_off(cells[id], offload.entity));
    }
    while (SOME(wc_cell_poll_event(cells[id], &event, sizeof event))) {
        if (event.kind == WC_CELL_EVENT_KIND_MESSAGE) {
            EXPECT(event.length < sizeof letter);
            memcpy(letter, event.bytes, event.length);
        }
        seen[id][(int)event.kind < KINDS ? event.kind : 0] = event;
    }
    while (SOME(wc_cell_poll_transmit(cells[id], &message, sizeof message))) {
        if (!is_cut_off[id]) {
            deliver(&message);
            messages++;
        }
    }
    return messages;
}

static int serve_coordinator(void) {
    wc_coordinator_event event;
    wc_transmit message;
    int messages = 0;
    while (SOME(wc_coordinator_poll_event(coordinator, &event, sizeof event))) {
        if (event.kind == WC_COORDINATOR_EVENT_KIND_CHECKPOINT_WANTED) {
            const wc_checkpoint *last = &checkpoints[event.cell];
            OK(wc_coordinator_provide_checkpoint(coordinator, event.cell, last->bytes,
                                                 last->length));
        }
        announced[(int)event.kind < KINDS ? event.kind : 0] = event;
    }
    for (; SOME(wc_coordinator_poll_transmit(coordinator, &message, sizeof message)); messages++) {
        deliver(&message);
    }
    return messages;
}

static void finish_tick(wc_cell_id id) {
    wc_tick_stats stats;
    wc_bool is_due;
    OK(wc_cell_finish_tick(cells[id], outputs[id]));
    OK(wc_tick_output_stats(outputs[id], &stats, sizeof stats));
    enters += (unsigned)stats.enters;
    leaves += (unsigned)stats.leaves;
    OK(wc_cell_checkpoint_due(cells[id], &is_due));
    if (is_due) {
        OK(wc_cell_checkpoint(cells[id], &checkpoints[id], sizeof(wc_checkpoint)));
        OK(wc_cell_checkpoint_stored(cells[id], checkpoints[id].number));
    }
}

static void run(int ticks) {
    for (int tick = 0; tick < ticks; tick++) {
        now_ns += TICK_NS;
        for (wc_cell_id id = 0; id < CELLS; id++) {
            OK(wc_cell_begin_tick(cells[id], now_ns, outputs[id]));
        }
        OK(wc_coordinator_tick(coordinator, now_ns));
        if (is_balancing) {
            SOME(wc_coordinator_balance(coordinator, plan));
        }
        for (int messages = 1; messages > 0;) {
            messages = serve_coordinator();
            for (wc_cell_id id = 0; id < CELLS; id++) {
                messages += serve_cell(id);
            }
        }
        for (wc_cell_id id = 0; id < CELLS; id++) {
            finish_tick(id);
        }
    }
}

static wc_entity_id find(wc_cell_id id, uint64_t key) {
    wc_entity_id entity;
    OK(wc_world_entity_by_key(worlds[id], key, &entity));
    return entity;
}

static int has_payload(wc_cell_id id, uint64_t key, const char *text) {
    wc_payload payload;
    OK(wc_cell_payload(cells[id], find(id, key), &payload, sizeof payload));
    return payload.length == strlen(text) && memcmp(payload.bytes, text, payload.length) == 0;
}

static wc_split_id split_at(float position) {
    const wc_map *map;
    wc_split splits[CELLS - 1];
    size_t count;
    OK(wc_coordinator_map(coordinator, &map));
    OK(wc_map_splits(map, splits, sizeof *splits, CELLS - 1, &count));
    const wc_split *split = &splits[splits[0].position != position];
    EXPECT(split->position == position);
    return split->id;
}

static void check_joining(void) {
    wc_map *first;
    const wc_map *map;
    wc_load_bounds bounds;
    DEFAULTS(wc_config, config);
    OK(wc_map_new(0, (wc_rect){0, 0, 900, 800}, CELLS, &first));
    OK(wc_coordinator_new(first, &shared, 1, &coordinator));
    OK(wc_map_free(first));
    for (wc_cell_id id = 0; id < CELLS; id++) {
        OK(wc_cell_new(&config, id, &shared, &cells[id]));
        OK(wc_cell_world(cells[id], &worlds[id]));
        OK(wc_cell_set_ready(cells[id], 1));
        OK(wc_tick_output_new(&outputs[id]));
    }
    GIVES(wc_handoff_status, WC_HANDOFF_STATUS_JOINING, wc_cell_status, cells[0]);
    NONE(wc_cell_map(cells[0], &map));
    EXPECT(wc_world_tick(worlds[0], 0, outputs[0]) == WC_ERROR_CONFLICT);
    EXPECT(wc_cell_handle_message(cells[0], 0, (const uint8_t *)"noise", 5) == WC_ERROR_FORMAT);

    run(5);
    EXPECT(announced[WC_COORDINATOR_EVENT_KIND_JOINED].kind == WC_COORDINATOR_EVENT_KIND_JOINED);
    GIVES(wc_handoff_status, WC_HANDOFF_STATUS_ACTIVE, wc_cell_advance, cells[1], now_ns);
    OK(wc_cell_map(cells[1], &map));
    GIVES(wc_cell_id, 2, wc_map_cell_at, map, 700, 500);
    OK(wc_cell_load_bounds(cells[1], &bounds, sizeof bounds));
    EXPECT(is_rect(bounds.required, 250, 0, 900, 450));
}

static void check_ghosts(void) {
    wc_witness_id id;
    DEFAULTS(wc_witness, witness);
    witness.entity = spawn(worlds[0], PLAYER, 290, 50);
    witness.radius = 40;
    OK(wc_world_add_witness(worlds[0], &witness, &id));
    wc_entity_id guard = spawn(worlds[1], GUARD, 320, 50);
    OK(wc_cell_set_ghost_payload(cells[1], guard, (const uint8_t *)"red", 3));
    run(3);

    wc_entity_id ghost;
    wc_payload payload;
    size_t count;
    OK(wc_cell_ghosts(cells[0], &ghost, 1, &count));
    EXPECT(count == 1 && enters == 1 && seen[0][WC_CELL_EVENT_KIND_GHOST_ADDED].entity == ghost);
    GIVES(wc_cell_id, 1, wc_cell_owner, cells[0], ghost);
    OK(wc_cell_ghost_payload(cells[0], ghost, &payload, sizeof payload));
    EXPECT(payload.version == 1 && payload.length == 3 && memcmp(payload.bytes, "red", 3) == 0);
    EXPECT(wc_world_set_position(worlds[0], ghost, 0, 0) == WC_ERROR_CONFLICT);

    OK(wc_cell_send(cells[0], ghost, (const uint8_t *)"hello", 5));
    run(1);
    const wc_cell_event *message = &seen[1][WC_CELL_EVENT_KIND_MESSAGE];
    EXPECT(strcmp(letter, "hello") == 0 && message->entity == guard && message->from == 0);
}

static void check_crossing(void) {
    wc_entity_id player = find(0, PLAYER);
    uint64_t before, after;
    OK(wc_cell_epoch(cells[0], player, &before));
    OK(wc_cell_set_payload(cells[0], player, (const uint8_t *)"sword", 5));
    OK(wc_coordinator_set_offloading(coordinator, 0, 0));
    run(2);
    OK(wc_world_set_position(worlds[0], player, 310, 50));
    run(2);
    GIVES(wc_cell_id, 0, wc_cell_owner, cells[0], player);
    OK(wc_coordinator_set_offloading(coordinator, 0, 1));
    run(3);
    GIVES(wc_cell_id, 1, wc_cell_owner, cells[0], player);
    OK(wc_cell_epoch(cells[1], find(1, PLAYER), &after));
    EXPECT(after > before && seen[1][WC_CELL_EVENT_KIND_ARRIVED].key == PLAYER);
    EXPECT(has_payload(1, PLAYER, "sword") && enters == 1 && leaves == 0);

    wc_handoff_stats stats;
    OK(wc_cell_stats(cells[1], &stats, sizeof stats));
    EXPECT(stats.owned == 2 && stats.ghosts == 0 && stats.handoffs_received == 1);
    GIVES(float, 0.125f, wc_cell_load, cells[1]);
    OK(wc_cell_set_measured_load(cells[1], &(float){0.5f}));
    run(1);
    GIVES(float, 0.5f, wc_cell_load, cells[1]);
    OK(wc_cell_set_measured_load(cells[1], NULL));
}

static void check_takeover(void) {
    uint8_t saved[TEXT];
    size_t length;
    uint64_t before, after;
    OK(wc_coordinator_save(coordinator, saved, sizeof saved, &length));
    OK(wc_coordinator_free(coordinator));
    OK(wc_coordinator_restore(saved, length, &shared, 2, &coordinator));
    GIVES(wc_bool, 1, wc_coordinator_is_reconciling, coordinator);
    run(40);
    GIVES(wc_bool, 0, wc_coordinator_is_reconciling, coordinator);

    OK(wc_coordinator_revision(coordinator, &before));
    OK(wc_coordinator_set_pinned(coordinator, split_at(400), 0));
    OK(wc_coordinator_move_split(coordinator, split_at(400), 450));
    OK(wc_coordinator_retire_cell(coordinator, 2));
    OK(wc_coordinator_cancel_retirement(coordinator, 2));
    run(5);
    OK(wc_coordinator_revision(coordinator, &after));
    EXPECT(after > before);
    GIVES(wc_bool, 1, wc_coordinator_is_settled, coordinator);

    const wc_controller *controller;
    wc_load_bounds bounds;
    OK(wc_coordinator_controller(coordinator, &controller));
    OK(wc_controller_load_bounds(controller, 2, &bounds, sizeof bounds));
    EXPECT(is_rect(bounds.logical, 300, 450, 900, 800));
}

static void check_death(void) {
    OK(wc_cell_set_payload(cells[2], spawn(worlds[2], HERMIT, 800, 700), (const uint8_t *)"hut",
                           3));
    run(20);
    GIVES(wc_bool, 1, wc_coordinator_has_checkpoint, coordinator, 2);
    EXPECT(checkpoints[2].entities == 1);

    is_cut_off[2] = 1;
    run(60);
    GIVES(wc_handoff_status, WC_HANDOFF_STATUS_SUSPENDED, wc_cell_status, cells[2]);
    GIVES(wc_bool, 0, wc_coordinator_is_recovering, coordinator);
    EXPECT(announced[WC_COORDINATOR_EVENT_KIND_DIED].cell == 2);
    EXPECT(announced[WC_COORDINATOR_EVENT_KIND_RECOVERED].restored == 1);
    EXPECT(seen[1][WC_CELL_EVENT_KIND_RESTORED].key == HERMIT && has_payload(1, HERMIT, "hut"));

    is_cut_off[2] = 0;
    run(10);
    GIVES(wc_dismissal, WC_DISMISSAL_DEAD, wc_cell_dismissal, cells[2]);
}

static void check_retirement(void) {
    wc_entity_id owned[ROOM];
    wc_dismissal dismissal;
    size_t count;
    NONE(wc_cell_dismissal(cells[1], &dismissal));
    OK(wc_cell_retire(cells[1]));
    is_balancing = 1;
    run(100);
    GIVES(wc_handoff_status, WC_HANDOFF_STATUS_DISMISSED, wc_cell_status, cells[1]);
    GIVES(wc_dismissal, WC_DISMISSAL_RETIRED, wc_cell_dismissal, cells[1]);
    EXPECT(announced[WC_COORDINATOR_EVENT_KIND_RETIRED].cell == 1);
    OK(wc_cell_owned(cells[0], owned, ROOM, &count));
    EXPECT(count == 3 && has_payload(0, PLAYER, "sword") && has_payload(0, HERMIT, "hut"));
}

void check_handoff(void) {
    DEFAULTS(wc_partition_config, partition);
    partition.ghost_distance = 50;
    OK(wc_handoff_config_init(&shared, sizeof shared));
    shared.partition = &partition;
    shared.lease_ns = 20 * TICK_NS;
    shared.checkpoint_every_ns = 5 * TICK_NS;
    OK(wc_plan_new(&plan));

    check_joining();
    check_ghosts();
    check_crossing();
    check_takeover();
    check_death();
    check_retirement();

    shared.partition = NULL;
    for (wc_cell_id id = 0; id < CELLS; id++) {
        OK(wc_cell_free(cells[id]));
        OK(wc_tick_output_free(outputs[id]));
    }
    OK(wc_coordinator_free(coordinator));
    OK(wc_plan_free(plan));
}
