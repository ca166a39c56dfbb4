// A good and a freed value of every kind, for the program that bad_arguments.rs writes.

#include "check.h"

#define REFUSED(call, error) refused((call), (error), #call)
#define FIXTURE(type) static type good_##type, freed_##type
#define OBJECT(type) static type *good_##type, *freed_##type
// The freed one comes first, so that the good one takes its slot.
#define MAKE(type, function, ...)                                                                  \
    CHECK(function(__VA_ARGS__ &freed_##type));                                                    \
    CHECK(type##_free(freed_##type));                                                              \
    CHECK(function(__VA_ARGS__ &good_##type))
#define INIT(type) CHECK(type##_init(&good_##type, sizeof good_##type))

OBJECT(wc_cell);
OBJECT(wc_client);
OBJECT(wc_controller);
OBJECT(wc_coordinator);
OBJECT(wc_executor);
OBJECT(wc_inbox);
OBJECT(wc_kind);
OBJECT(wc_map);
OBJECT(wc_plan);
OBJECT(wc_report);
OBJECT(wc_scanner);
OBJECT(wc_schema);
OBJECT(wc_server);
OBJECT(wc_streamer);
OBJECT(wc_streaming_output);
OBJECT(wc_tick_output);
OBJECT(wc_world);
FIXTURE(wc_anchor_id);
FIXTURE(wc_entity_id);
FIXTURE(wc_region_id);
FIXTURE(wc_witness_id);

static wc_anchor good_wc_anchor;
static wc_columns good_wc_columns;
static wc_config good_wc_config;
static wc_curve good_wc_curve;
static wc_entity good_wc_entity;
static wc_field good_wc_field;
static wc_game_event good_wc_game_event;
static wc_handoff_config good_wc_handoff_config;
static wc_items good_wc_items;
static wc_partition_config good_wc_partition_config;
static wc_reshaping good_wc_reshaping;
static wc_streaming_config good_wc_streaming_config;
static wc_viewpoint good_wc_viewpoint;
static wc_witness good_wc_witness;
static const wc_rect good_wc_rect = {0, 0, 100, 100};
static const wc_vec3 good_wc_vec3 = {1, 1, 1};
static const wc_chunk good_wc_chunk = {0, 0};

static uint64_t zeros[512];
static void *const room = zeros;
static unsigned refusals, mistakes;

static const void *claiming(size_t size) {
    static uint32_t settings[64];
    settings[0] = (uint32_t)size;
    return settings;
}

static void refused(wc_status status, wc_status error, const char *call) {
    if (status == error && wc_last_error()[0] != 0) {
        refusals++;
    } else {
        mistakes++;
        fprintf(stderr, "%s gave %d, not %d: %s\n", call, status, error, wc_last_error());
    }
    memset(zeros, 0, sizeof zeros);
}

// The world and the cell get the same calls, and so hand out the same ids.
static void populate(wc_world *world) {
    wc_entity_id neighbour;
    CHECK(wc_world_spawn(world, &good_wc_entity, &freed_wc_entity_id));
    good_wc_witness.entity = freed_wc_entity_id;
    CHECK(wc_world_add_witness(world, &good_wc_witness, &freed_wc_witness_id));
    CHECK(wc_world_despawn(world, freed_wc_entity_id));
    CHECK(wc_world_spawn(world, &good_wc_entity, &good_wc_entity_id));
    CHECK(wc_world_spawn(world, &good_wc_entity, &neighbour));
    good_wc_witness.entity = neighbour;
    CHECK(wc_world_add_witness(world, &good_wc_witness, &good_wc_witness_id));
}

// The server is a cell's, so that its calls for cells get as far as their arguments.
static void set_up_replication(wc_world *world) {
    size_t number;
    wc_witness witness = good_wc_witness;
    wc_witness_id id;
    MAKE(wc_kind, wc_kind_new, "lamp", );
    MAKE(wc_schema, wc_schema_new, );
    CHECK(wc_kind_add_field(good_wc_kind, "is_lit", &good_wc_field, &number));
    CHECK(wc_schema_add_kind(good_wc_schema, good_wc_kind, &number));
    MAKE(wc_client, wc_client_new, good_wc_schema, );
    MAKE(wc_server, wc_server_new, good_wc_schema, world, );
    CHECK(wc_server_insert(good_wc_server, good_wc_entity_id, 0));
    witness.entity = good_wc_entity_id;
    CHECK(wc_server_connect(good_wc_server, &witness, &id));
}

static void set_up(void) {
    INIT(wc_anchor);
    INIT(wc_columns);
    INIT(wc_config);
    INIT(wc_curve);
    INIT(wc_entity);
    INIT(wc_field);
    INIT(wc_game_event);
    INIT(wc_handoff_config);
    INIT(wc_items);
    INIT(wc_partition_config);
    INIT(wc_reshaping);
    INIT(wc_streaming_config);
    INIT(wc_viewpoint);
    INIT(wc_witness);

    MAKE(wc_executor, wc_executor_with_threads, 1, );
    MAKE(wc_map, wc_map_new, 0, good_wc_rect, 2, );
    MAKE(wc_controller, wc_controller_new, good_wc_map, &good_wc_partition_config, );
    MAKE(wc_coordinator, wc_coordinator_new, good_wc_map, &good_wc_handoff_config, 1, );
    MAKE(wc_cell, wc_cell_new, &good_wc_config, 0, &good_wc_handoff_config, );
    MAKE(wc_scanner, wc_scanner_new, &good_wc_partition_config, );
    MAKE(wc_streamer, wc_streamer_new, &good_wc_streaming_config, );
    MAKE(wc_plan, wc_plan_new, );
    MAKE(wc_report, wc_report_new, );
    MAKE(wc_streaming_output, wc_streaming_output_new, );
    MAKE(wc_tick_output, wc_tick_output_new, );

    wc_config config = good_wc_config;
    config.streaming = &good_wc_streaming_config;
    config.partition = good_wc_controller;
    MAKE(wc_world, wc_world_new, &config, );
    MAKE(wc_inbox, wc_world_inbox, good_wc_world, );

    wc_world *cells_world;
    CHECK(wc_cell_world(good_wc_cell, &cells_world));
    populate(cells_world);
    populate(good_wc_world);
    CHECK(wc_world_tick(good_wc_world, 0, good_wc_tick_output));
    set_up_replication(cells_world);

    CHECK(wc_streamer_add_anchor(good_wc_streamer, &good_wc_anchor, &freed_wc_anchor_id));
    CHECK(wc_streamer_remove_anchor(good_wc_streamer, freed_wc_anchor_id));
    CHECK(wc_streamer_add_anchor(good_wc_streamer, &good_wc_anchor, &good_wc_anchor_id));
    CHECK(wc_streamer_add_region(good_wc_streamer, good_wc_rect, &freed_wc_region_id));
    CHECK(wc_streamer_remove_region(good_wc_streamer, freed_wc_region_id));
    CHECK(wc_streamer_add_region(good_wc_streamer, good_wc_rect, &good_wc_region_id));
}

// The refused calls must have left the world as it was.
static int finish(void) {
    size_t entities, witnesses;
    uint64_t ticks;
    CHECK(wc_world_entity_count(good_wc_world, &entities));
    CHECK(wc_world_witness_count(good_wc_world, &witnesses));
    CHECK(wc_world_tick_number(good_wc_world, &ticks));
    EXPECT(entities == 2 && witnesses == 1 && ticks == 1);
    printf("%u calls refused\n", refusals);
    return mistakes > 0;
}
