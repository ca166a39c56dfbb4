// The script of same_cells.rs, call for call.

#include "transcript.h"

enum { CELLS = 3, ENTITIES = 60, TICKS = 120, DEATH_TICK = 70 };

static const char *const EVENTS[] = {
    [WC_CELL_EVENT_KIND_ARRIVED] = "Arrived",
    [WC_CELL_EVENT_KIND_RESTORED] = "Restored",
    [WC_CELL_EVENT_KIND_GHOST_ADDED] = "GhostAdded",
    [WC_CELL_EVENT_KIND_GHOST_PAYLOAD] = "GhostPayload",
    [WC_CELL_EVENT_KIND_GHOST_REMOVED] = "GhostRemoved",
    [WC_CELL_EVENT_KIND_MESSAGE] = "Message",
    [WC_CELL_EVENT_KIND_LOST] = "Lost",
};
static const char *const SPACE_EVENTS[] = {
    [WC_COORDINATOR_EVENT_KIND_JOINED] = "Joined",
    [WC_COORDINATOR_EVENT_KIND_RETIRED] = "Retired",
    [WC_COORDINATOR_EVENT_KIND_DIED] = "Died",
    [WC_COORDINATOR_EVENT_KIND_CHECKPOINT_WANTED] = "CheckpointWanted",
    [WC_COORDINATOR_EVENT_KIND_LOST] = "Lost",
    [WC_COORDINATOR_EVENT_KIND_RECOVERED] = "Recovered",
    [WC_COORDINATOR_EVENT_KIND_CHECKPOINT_OBSOLETE] = "CheckpointObsolete",
};

static wc_coordinator *coordinator;
static wc_cell *cells[CELLS];
static wc_tick_output *output;
static wc_plan *plan;
static wc_cell_id living = CELLS;
static wc_checkpoint checkpoints[CELLS];
static uint64_t now_ns;

static wc_world *world_of(wc_cell *cell) {
    wc_world *world;
    CHECK(wc_cell_world(cell, &world));
    return world;
}

static void start(void) {
    DEFAULTS(wc_partition_config, partition);
    partition.ghost_distance = 50;
    partition.smoothing = 0.3f;
    DEFAULTS(wc_handoff_config, shared);
    shared.partition = &partition;
    shared.has_keep_margin = 1;
    shared.keep_margin = 9;
    shared.lease_ns = 700000000;
    shared.resend_after_ns = 100000000;
    shared.checkpoint_every_ns = 450000000;
    shared.max_message_bytes = 600;
    DEFAULTS(wc_config, config);
    wc_map *map;
    CHECK(wc_map_new(0, (wc_rect){0, 0, 400, 100}, CELLS, &map));
    CHECK(wc_coordinator_new(map, &shared, 5, &coordinator));
    for (wc_cell_id id = 0; id < CELLS; id++) {
        CHECK(wc_cell_new(&config, id, &shared, &cells[id]));
    }
    CHECK(wc_tick_output_new(&output));
    CHECK(wc_plan_new(&plan));

    DEFAULTS(wc_entity, entity);
    DEFAULTS(wc_witness, witness);
    entity.has_key = 1;
    entity.load = 0.02f;
    witness.radius = 40;
    for (uint8_t key = 0; key < ENTITIES; key++) {
        wc_cell_id owner;
        wc_witness_id id;
        entity.key = key;
        entity.x = (float)roll(300);
        entity.y = (float)roll(100);
        CHECK(wc_map_cell_at(map, entity.x, entity.y, &owner));
        CHECK(wc_world_spawn(world_of(cells[owner]), &entity, &witness.entity));
        CHECK(wc_cell_set_payload(cells[owner], witness.entity, &key, 1));
        if (key < 6) {
            CHECK(wc_world_add_witness(world_of(cells[owner]), &witness, &id));
        }
    }
}

// One message in ten is lost.
static void carry(const wc_transmit *message) {
    SAY("to", message->to);
    say_bytes("message", message->bytes, message->length);
    if (roll(10) == 0) {
        return;
    }
    if (message->to == WC_COORDINATOR) {
        CHECK(wc_coordinator_handle_message(coordinator, now_ns, message->bytes, message->length));
    } else if (message->to < living) {
        CHECK(wc_cell_handle_message(cells[message->to], now_ns, message->bytes, message->length));
    }
}

static void say_events(wc_cell *cell) {
    wc_cell_event event;
    while (CHECK(wc_cell_poll_event(cell, &event, sizeof event))) {
        SAY(EVENTS[event.kind], event.entity, event.key, event.from);
        say_bytes("with", event.bytes, event.length);
    }
}

static void play(wc_cell *cell) {
    wc_entity_id ids[ENTITIES];
    wc_payload payload;
    size_t count;
    CHECK(wc_cell_owned(cell, ids, ENTITIES, &count));
    for (size_t i = 0; i < count; i++) {
        float x, y;
        uint64_t epoch;
        CHECK(wc_world_position(world_of(cell), ids[i], &x, &y));
        CHECK(wc_world_set_position(world_of(cell), ids[i], x + (float)roll(12) - 5, y));
        CHECK(wc_cell_epoch(cell, ids[i], &epoch));
        CHECK(wc_cell_payload(cell, ids[i], &payload, sizeof payload));
        SAY("owned", ids[i], epoch, payload.bytes[0]);
        if (roll(20) == 0) {
            CHECK(wc_cell_set_ghost_payload(cell, ids[i], payload.bytes, payload.length));
        }
    }
    CHECK(wc_cell_ghosts(cell, ids, ENTITIES, &count));
    if (count > 0) {
        wc_entity_id ghost = ids[roll(count)];
        wc_cell_id owner;
        CHECK(wc_cell_owner(cell, ghost, &owner));
        CHECK(wc_cell_ghost_payload(cell, ghost, &payload, sizeof payload));
        wc_status sent = wc_cell_send(cell, ghost, (const uint8_t *)"hit", 3);
        SAY("ghost", ghost, owner, payload.version, payload.length, sent == WC_OK);
    }
}

static void say_state(const wc_cell *cell) {
    wc_handoff_stats s;
    wc_load_bounds bounds;
    CHECK(wc_cell_stats(cell, &s, sizeof s));
    SAY("entities", s.owned, s.ghosts, s.handoffs_sent, s.handoffs_received, s.handoffs_in_flight);
    SAY("traffic", s.messages_sent, s.bytes_sent, s.queued_bytes, s.ghost_updates_sent, s.restored);
    if (CHECK(wc_cell_load_bounds(cell, &bounds, sizeof bounds))) {
        say_rect("logical", bounds.logical);
        say_rect("required", bounds.required);
        say_rect("interest", bounds.interest);
    }
}

static void tick_cell(wc_cell_id id) {
    wc_cell *cell = cells[id];
    wc_handoff_status status;
    wc_offload offload;
    wc_transmit message;
    wc_bool is_due;

    say_events(cell);
    CHECK(wc_cell_advance(cell, now_ns, &status));
    if (status == WC_HANDOFF_STATUS_ACTIVE) {
        play(cell);
    }
    CHECK(wc_cell_begin_tick(cell, now_ns, output));
    while (CHECK(wc_cell_poll_offload(cell, &offload, sizeof offload))) {
        SAY("offload", offload.entity, offload.key, offload.from, offload.to);
        CHECK(wc_cell_hand_off(cell, offload.entity));
    }
    while (CHECK(wc_cell_poll_transmit(cell, &message, sizeof message))) {
        carry(&message);
    }
    CHECK(wc_cell_finish_tick(cell, output));
    LIST(wc_packet, packets, wc_tick_output_packets, output);
    for (size_t i = 0; i < packets_count; i++) {
        say_packet(output, i, &packets[i]);
    }
    CHECK(wc_cell_checkpoint_due(cell, &is_due));
    if (is_due) {
        CHECK(wc_cell_checkpoint(cell, &checkpoints[id], sizeof(wc_checkpoint)));
        CHECK(wc_cell_checkpoint_stored(cell, checkpoints[id].number));
        say_bytes("checkpoint", checkpoints[id].bytes, checkpoints[id].length);
    }
    say_state(cell);
}

static void tick_coordinator(void) {
    wc_coordinator_event event;
    wc_transmit message;
    CHECK(wc_coordinator_tick(coordinator, now_ns));
    SAY("balanced", CHECK(wc_coordinator_balance(coordinator, plan)));
    while (CHECK(wc_coordinator_poll_event(coordinator, &event, sizeof event))) {
        SAY(SPACE_EVENTS[event.kind], event.cell, event.key, event.restored, event.lost);
        if (event.kind == WC_COORDINATOR_EVENT_KIND_CHECKPOINT_WANTED) {
            const wc_checkpoint *last = &checkpoints[event.cell];
            CHECK(wc_coordinator_provide_checkpoint(coordinator, event.cell, last->bytes,
                                                    last->length));
        }
    }
    while (CHECK(wc_coordinator_poll_transmit(coordinator, &message, sizeof message))) {
        carry(&message);
    }
}

int main(void) {
    start();
    for (uint64_t tick = 1; tick <= TICKS; tick++) {
        now_ns = tick * 50000000;
        living -= tick == DEATH_TICK;
        for (wc_cell_id id = 0; id < living; id++) {
            tick_cell(id);
        }
        tick_coordinator();
    }
}
