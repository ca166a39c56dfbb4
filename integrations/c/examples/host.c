// A small world on two cells. A herd stands in the west, so the border moves there to share it out,
// while two players cross the map in opposite directions. Each cell loads the chunks that it needs.
//
// The cells share nothing but messages, which `exchange` carries. Across processes it would be a
// socket.
//
//     cc host.c $(pkg-config --cflags --libs worldcell) -o host

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <worldcell.h>

enum { CELLS = 2, PLAYERS = 2, ENTITIES = 202, TICKS = 100, MAX_REQUESTS = 16 };
static const uint64_t TICK_NS = 50000000;
static const float CHUNK_SIZE = 100;
static const wc_rect SPACE = {0, 0, 1000, 200};

// The game's own state of an entity. As its payload, it follows the entity from cell to cell.
typedef struct {
    float step_x;
} Body;

// What a player's client has been told, by whichever cell.
typedef struct {
    unsigned enters, leaves, updates;
} Client;

typedef struct {
    wc_cell *cell;
    wc_world *world;
    wc_streamer *streamer;
    wc_tick_output *output;
    unsigned chunks_loaded;
} Host;

static Host hosts[CELLS];
static Client clients[PLAYERS];
static wc_coordinator *coordinator;
static unsigned tick;

// Exits on an error, and tells WC_OK from WC_NONE.
static int check(wc_status status) {
    if (status < 0) {
        fprintf(stderr, "error: %s\n", wc_last_error());
        exit(EXIT_FAILURE);
    }
    return status == WC_OK;
}

static uint64_t now_ns(void) {
    return tick * TICK_NS;
}

static void start_cell(wc_cell_id id, const wc_handoff_config *shared) {
    wc_streaming_config streaming;
    check(wc_streaming_config_init(&streaming, sizeof streaming));
    streaming.chunk_size = CHUNK_SIZE;
    streaming.load_radius = 1;
    streaming.loads_per_tick = 4;

    wc_config config;
    check(wc_config_init(&config, sizeof config));
    config.streaming = &streaming;

    Host *host = &hosts[id];
    check(wc_cell_new(&config, id, shared, &host->cell));
    check(wc_cell_world(host->cell, &host->world));
    check(wc_world_streamer(host->world, &host->streamer));
    check(wc_tick_output_new(&host->output));
}

static void start_space(void) {
    wc_partition_config partition;
    check(wc_partition_config_init(&partition, sizeof partition));
    partition.ghost_distance = 60;
    partition.chunk_size = CHUNK_SIZE;

    wc_handoff_config shared;
    check(wc_handoff_config_init(&shared, sizeof shared));
    shared.partition = &partition;
    shared.hold_chunks = 1;
    shared.checkpoint_every_ns = 0;

    wc_map *map;
    check(wc_map_new(0, SPACE, CELLS, &map));
    check(wc_coordinator_new(map, &shared, 1, &coordinator));
    check(wc_map_free(map));
    for (wc_cell_id id = 0; id < CELLS; id++) {
        start_cell(id, &shared);
    }
}

// Spawns in the cell that owns the point. The lowest keys are the players'.
static void spawn(uint64_t key, float x, float y, Body body) {
    const wc_map *map;
    wc_cell_id owner;
    check(wc_coordinator_map(coordinator, &map));
    check(wc_map_cell_at(map, x, y, &owner));
    const Host *host = &hosts[owner];

    wc_entity entity;
    wc_entity_id id;
    check(wc_entity_init(&entity, sizeof entity));
    entity.has_key = 1;
    entity.key = key;
    entity.x = x;
    entity.y = y;
    entity.load = 0.004f;
    check(wc_world_spawn(host->world, &entity, &id));
    check(wc_cell_set_payload(host->cell, id, (const uint8_t *)&body, sizeof body));
    if (key >= PLAYERS) {
        return;
    }

    wc_witness witness;
    wc_witness_id witness_id;
    check(wc_witness_init(&witness, sizeof witness));
    witness.entity = id;
    witness.radius = 50;
    check(wc_world_add_witness(host->world, &witness, &witness_id));

    wc_anchor anchor;
    wc_anchor_id anchor_id;
    check(wc_anchor_init(&anchor, sizeof anchor));
    check(wc_world_add_anchor(host->world, id, &anchor, &anchor_id));
}

static void move_entities(const Host *host) {
    wc_entity_id ids[ENTITIES];
    float xs[ENTITIES], ys[ENTITIES];
    size_t count;
    check(wc_cell_owned(host->cell, ids, ENTITIES, &count));
    for (size_t i = 0; i < count; i++) {
        wc_payload payload;
        Body body;
        check(wc_cell_payload(host->cell, ids[i], &payload, sizeof payload));
        memcpy(&body, payload.bytes, sizeof body);
        check(wc_world_position(host->world, ids[i], &xs[i], &ys[i]));
        xs[i] += body.step_x;
    }
    check(wc_world_set_positions(host->world, ids, xs, ys, count));
}

// A real host would start the I/O here, and answer when it ends.
static void answer_chunk_requests(Host *host) {
    wc_chunk_request requests[MAX_REQUESTS];
    size_t count;
    check(wc_tick_output_chunk_requests(host->output, requests, sizeof *requests, MAX_REQUESTS,
                                        &count));
    for (size_t i = 0; i < count; i++) {
        host->chunks_loaded += requests[i].kind == WC_REQUEST_KIND_LOAD;
        check(wc_streamer_complete(host->streamer, requests[i].ticket, WC_OUTCOME_DONE));
    }
}

static void deliver(const wc_transmit *message) {
    if (message->to == WC_COORDINATOR) {
        check(
            wc_coordinator_handle_message(coordinator, now_ns(), message->bytes, message->length));
    } else {
        check(wc_cell_handle_message(hosts[message->to].cell, now_ns(), message->bytes,
                                     message->length));
    }
}

static void hand_over(wc_cell_id id) {
    wc_cell *cell = hosts[id].cell;
    wc_offload offload;
    while (check(wc_cell_poll_offload(cell, &offload, sizeof offload))) {
        check(wc_cell_hand_off(cell, offload.entity));
    }
    wc_cell_event event;
    while (check(wc_cell_poll_event(cell, &event, sizeof event))) {
        if (event.kind == WC_CELL_EVENT_KIND_ARRIVED && event.key < PLAYERS) {
            printf("tick %3u: player %" PRIu64 " goes from cell %u to cell %u\n", tick, event.key,
                   event.from, id);
        }
    }
}

// Carries messages until nobody has more to say.
static void exchange(void) {
    for (int carried = 1; carried;) {
        wc_transmit message;
        carried = 0;
        for (wc_cell_id id = 0; id < CELLS; id++) {
            hand_over(id);
            while (check(wc_cell_poll_transmit(hosts[id].cell, &message, sizeof message))) {
                deliver(&message);
                carried++;
            }
        }
        while (check(wc_coordinator_poll_transmit(coordinator, &message, sizeof message))) {
            deliver(&message);
            carried++;
        }
    }
    wc_coordinator_event event;
    while (check(wc_coordinator_poll_event(coordinator, &event, sizeof event))) {
        if (event.kind == WC_COORDINATOR_EVENT_KIND_JOINED) {
            printf("tick %3u: cell %u joins\n", tick, event.cell);
        }
    }
}

static void balance(wc_plan *plan) {
    if (!check(wc_coordinator_balance(coordinator, plan))) {
        return;
    }
    wc_decision border;
    size_t count;
    check(wc_plan_decisions(plan, &border, sizeof border, 1, &count));
    if (border.grows != WC_SIDE_NONE) {
        printf("tick %3u: the border moves from x = %.0f to %.0f%s\n", tick, border.old_position,
               border.new_position,
               border.constraint == WC_CONSTRAINT_CHUNK_LIMIT ? ", as far as chunks allow" : "");
    }
}

// A real host would fetch the items with wc_tick_output_items, and serialize them.
static void send_packets(const Host *host) {
    wc_packet packets[PLAYERS];
    size_t count;
    check(wc_tick_output_packets(host->output, packets, sizeof *packets, PLAYERS, &count));
    for (size_t i = 0; i < count; i++) {
        Client *client = &clients[packets[i].witness_key];
        client->enters += packets[i].enters;
        client->leaves += packets[i].leaves;
        client->updates += packets[i].updates;
    }
}

static void run_tick(wc_plan *plan) {
    for (int id = 0; id < CELLS; id++) {
        wc_handoff_status status;
        check(wc_cell_advance(hosts[id].cell, now_ns(), &status));
        if (status == WC_HANDOFF_STATUS_ACTIVE) {
            move_entities(&hosts[id]);
        }
        check(wc_cell_begin_tick(hosts[id].cell, now_ns(), hosts[id].output));
        answer_chunk_requests(&hosts[id]);
    }
    check(wc_coordinator_tick(coordinator, now_ns()));
    if (tick % 10 == 0) {
        balance(plan);
    }
    exchange();
    for (int id = 0; id < CELLS; id++) {
        check(wc_cell_finish_tick(hosts[id].cell, hosts[id].output));
        send_packets(&hosts[id]);
    }
}

// Gives the number of entities that the cells own between them.
static size_t print_summary(void) {
    size_t owned = 0;
    for (int id = 0; id < CELLS; id++) {
        wc_handoff_stats stats;
        check(wc_cell_stats(hosts[id].cell, &stats, sizeof stats));
        printf("cell %d: %zu entities, %zu ghosts, %" PRIu64 " handoffs sent, %u chunks loaded\n",
               id, stats.owned, stats.ghosts, stats.handoffs_sent, hosts[id].chunks_loaded);
        owned += stats.owned;
    }
    for (int key = 0; key < PLAYERS; key++) {
        printf("player %d: %u enters, %u updates, %u leaves\n", key, clients[key].enters,
               clients[key].updates, clients[key].leaves);
    }
    return owned;
}

int main(void) {
    printf("worldcell %s\n", wc_version_string());
    start_space();
    exchange();

    spawn(0, 50, 100, (Body){9});
    spawn(1, 950, 100, (Body){-9});
    for (unsigned i = 0; i < ENTITIES - PLAYERS; i++) {
        spawn(PLAYERS + i, (float)(100 + i), (float)(i * 37 % 200), (Body){i % 2 ? 0.1f : -0.1f});
    }

    wc_plan *plan;
    check(wc_plan_new(&plan));
    for (tick = 1; tick <= TICKS; tick++) {
        run_tick(plan);
    }
    size_t owned = print_summary();

    check(wc_plan_free(plan));
    for (int id = 0; id < CELLS; id++) {
        check(wc_tick_output_free(hosts[id].output));
        check(wc_cell_free(hosts[id].cell));
    }
    check(wc_coordinator_free(coordinator));
    return owned == ENTITIES ? EXIT_SUCCESS : EXIT_FAILURE;
}
