// A server and a client, in one world and in two cells, over a link that loses datagrams.

#include "compat.h"

enum { PLACE, HEADING, FUEL, HEALTH, IS_LIT, TARGET, CARGO, ORDERS, FIELDS };
enum { PLAYER = 1, WOLF = 2, CLAN = 9 };

static wc_schema *schema;
static wc_client *client;
static unsigned counts[5], datagrams;
static uint64_t changed_fields;

static void declare(void) {
    static const char *const names[FIELDS] = {"at",     "heading", "fuel",  "health",
                                              "is_lit", "target",  "cargo", "orders"};
    static const uint32_t forms[FIELDS] = {WC_FIELD_FORM_SPATIAL_POSITION,
                                           WC_FIELD_FORM_ANGLE,
                                           WC_FIELD_FORM_FLOAT,
                                           WC_FIELD_FORM_INTEGER,
                                           WC_FIELD_FORM_BOOL,
                                           WC_FIELD_FORM_REFERENCE,
                                           WC_FIELD_FORM_BYTES,
                                           WC_FIELD_FORM_INTEGER};
    wc_kind *kind;
    size_t number;
    OK(wc_kind_new("being", &kind));
    for (size_t i = 0; i < FIELDS; i++) {
        DEFAULTS(wc_field, field);
        field.form = forms[i];
        field.precision = 0.25f;
        field.extrapolation_ticks = i == PLACE ? 10 : 0;
        field.max = 50;
        field.min_integer = -5;
        field.max_integer = 100;
        field.max_length = 16;
        field.bits = 10;
        field.audience = i == CARGO    ? WC_AUDIENCE_OWNER
                         : i == ORDERS ? WC_AUDIENCE_GROUP
                                       : WC_AUDIENCE_EVERYONE;
        GIVES(size_t, i, wc_kind_add_field, kind, names[i], &field);
    }
    OK(wc_schema_new(&schema));
    GIVES(size_t, 0, wc_schema_add_kind, schema, kind);
    EXPECT(wc_schema_add_kind(schema, kind, &number) == WC_ERROR_INVALID_VALUE);
    OK(wc_kind_free(kind));
    GIVES(size_t, 0, wc_schema_kind_by_name, schema, "being");
    GIVES(size_t, CARGO, wc_schema_field_by_name, schema, 0, "cargo");
    NONE(wc_schema_field_by_name(schema, 0, "mana", &number));
}

// Gives the client two of every three datagrams, and the server its answer.
static void deliver(wc_server *server) {
    wc_datagram datagram;
    wc_change changes[ROOM];
    uint8_t answer[40];
    size_t count;
    OK(wc_server_datagrams(server, &datagram, sizeof datagram, 1, &count));
    if (count == 0 || datagrams++ % 3 == 0) {
        return;
    }
    EXPECT(datagram.witness_key == PLAYER && datagram.length <= 200);
    GIVES(wc_bool, 1, wc_client_receive, client, datagram.bytes, datagram.length);
    OK(wc_client_changes(client, changes, sizeof *changes, ROOM, &count));
    for (const wc_change *change = changes; change < changes + count; change++) {
        counts[(int)change->kind < 5 ? change->kind : 0]++;
        changed_fields |= change->key == WOLF ? change->fields : 0;
        if (change->kind == WC_CHANGE_KIND_EVENT) {
            EXPECT(change->id == 17 && change->length == 4 && !memcmp(change->bytes, "howl", 4));
        }
    }
    GIVES(wc_bool, 0, wc_client_receive, client, datagram.bytes, datagram.length);
    OK(wc_client_acknowledgement(client, answer, sizeof answer, &count));
    OK(wc_server_receive(server, datagram.witness, answer, count));
}

static wc_entity_id add_being(wc_server *server, wc_world *world, uint64_t key, float x) {
    size_t kind;
    wc_entity_id entity = spawn(world, key, x, 0);
    NONE(wc_server_kind(server, entity, &kind));
    OK(wc_server_insert(server, entity, 0));
    GIVES(size_t, 0, wc_server_kind, server, entity);
    return entity;
}

static wc_witness_id join(wc_server *server, wc_entity_id player) {
    wc_witness_id witness;
    DEFAULTS(wc_witness, settings);
    settings.entity = player;
    settings.radius = 40;
    settings.budget_bytes = WC_MIN_BUDGET_BYTES;
    OK(wc_server_connect(server, &settings, &witness));
    OK(wc_server_set_budget_bytes(server, witness, 200));
    OK(wc_client_free(client));
    OK(wc_client_new(schema, &client));
    memset(counts, 0, sizeof counts);
    return witness;
}

// Runs long enough for the client to catch up.
static void settle(wc_server *server, wc_tick_output *output) {
    for (int tick = 0; tick < 150; tick++) {
        OK(wc_server_tick(server, 0, output));
        deliver(server);
    }
}

static void check_values(wc_server *server, wc_tick_output *output, wc_entity_id wolf) {
    uint8_t bytes[16];
    size_t count;
    uint64_t key;
    float heading;
    OK(wc_server_set_float(server, wolf, HEADING, 1));
    OK(wc_server_set_float(server, wolf, FUEL, 7.3f));
    OK(wc_server_set_integer(server, wolf, HEALTH, -3));
    OK(wc_server_set_bool(server, wolf, IS_LIT, 1));
    OK(wc_server_set_reference(server, wolf, TARGET, WOLF));
    OK(wc_server_set_bytes(server, wolf, CARGO, (const uint8_t *)"bone", 4));
    EXPECT(wc_server_set_integer(server, wolf, HEALTH, 101) == WC_ERROR_INVALID_VALUE);
    EXPECT(wc_server_get_float(server, wolf, HEALTH, &heading) == WC_ERROR_INVALID_VALUE);
    GIVES(float, 7.25f, wc_server_get_float, server, wolf, FUEL);
    GIVES(int64_t, -3, wc_server_get_integer, server, wolf, HEALTH);
    GIVES(wc_bool, 1, wc_server_get_bool, server, wolf, IS_LIT);
    GIVES(uint64_t, WOLF, wc_server_get_reference, server, wolf, TARGET);
    OK(wc_server_get_bytes(server, wolf, CARGO, bytes, sizeof bytes, &count));
    EXPECT(count == 4 && memcmp(bytes, "bone", 4) == 0);
    settle(server, output);
    OK(wc_client_get_float(client, WOLF, HEADING, NULL, &heading));
    EXPECT(heading > 0.99f && heading < 1.01f);
    GIVES(int64_t, -3, wc_client_get_integer, client, WOLF, HEALTH, NULL);
    GIVES(wc_bool, 1, wc_client_get_bool, client, WOLF, IS_LIT, NULL);
    GIVES(uint64_t, WOLF, wc_client_get_reference, client, WOLF, TARGET, NULL);

    changed_fields = 0;
    OK(wc_server_set_floats(server, FUEL, &wolf, &(float){2}, 1));
    OK(wc_server_set_integers(server, HEALTH, &wolf, &(int64_t){80}, 1));
    OK(wc_server_set_bools(server, IS_LIT, &wolf, &(wc_flag){0}, 1));
    OK(wc_server_set_references(server, TARGET, &wolf, &(uint64_t){WC_NO_KEY}, 1));
    settle(server, output);
    EXPECT(changed_fields == (1 << FUEL | 1 << HEALTH | 1 << IS_LIT | 1 << TARGET));
    GIVES(float, 2, wc_client_get_float, client, WOLF, FUEL, NULL);
    NONE(wc_client_get_reference(client, WOLF, TARGET, NULL, &key));
}

static void check_audiences(wc_server *server, wc_tick_output *output, wc_entity_id wolf,
                            wc_witness_id witness) {
    uint8_t bytes[16];
    size_t count;
    wc_mirror mirror;
    OK(wc_server_set_integer(server, wolf, ORDERS, 5));
    OK(wc_server_set_group(server, wolf, &(uint64_t){CLAN}));
    for (wc_bool is_ours = 0; is_ours < 2; is_ours++) {
        OK(wc_server_set_owner(server, wolf, is_ours ? PLAYER : WC_NO_KEY));
        OK(wc_server_set_group_member(server, witness, CLAN, is_ours));
        settle(server, output);
        OK(wc_client_entity(client, WOLF, &mirror, sizeof mirror));
        OK(wc_client_get_bytes(client, WOLF, CARGO, bytes, sizeof bytes, &count));
        EXPECT(mirror.is_owned == is_ours && count == 4 * is_ours);
        GIVES(int64_t, 5 * is_ours, wc_client_get_integer, client, WOLF, ORDERS, NULL);
    }
}

static void check_movement(wc_server *server, wc_world *world, wc_tick_output *output,
                           wc_entity_id wolf) {
    wc_vec3 at;
    uint64_t tick;
    double clock;
    OK(wc_world_set_height(world, wolf, 3));
    for (int step = 1; step <= 20; step++) {
        OK(wc_world_set_position(world, wolf, 10, (float)step));
        OK(wc_world_begin_tick(world, 0, output));
        OK(wc_server_commit(server));
        OK(wc_world_finish_tick(world, output));
        OK(wc_server_encode(server, output));
        deliver(server);
    }
    OK(wc_world_tick_number(world, &tick));
    OK(wc_client_get_position(client, WOLF, PLACE, &(double){(double)tick}, &at));
    EXPECT(at.x == 10 && at.y > 15 && at.y < 21);
    settle(server, output);
    OK(wc_client_get_position(client, WOLF, PLACE, NULL, &at));
    EXPECT(at.y == 20 && at.z == 3);
    OK(wc_client_advance(client, 0, &clock));
    OK(wc_client_tick(client, &tick));
    EXPECT(tick > 0 && clock > (double)tick - 17 && clock < (double)tick + 17);
}

static void check_other_schema(wc_server *server) {
    wc_schema *other;
    wc_client *stranger;
    wc_datagram datagram;
    wc_bool applied;
    uint32_t ours, theirs;
    size_t count;
    OK(wc_schema_new(&other));
    OK(wc_schema_fingerprint(schema, &ours));
    OK(wc_schema_fingerprint(other, &theirs));
    OK(wc_client_new(other, &stranger));
    OK(wc_server_datagrams(server, &datagram, sizeof datagram, 1, &count));
    EXPECT(ours != theirs && count == 1);
    EXPECT(wc_client_receive(stranger, datagram.bytes, datagram.length, &applied) ==
           WC_ERROR_FINGERPRINT);
    EXPECT(wc_client_receive(client, datagram.bytes, 1, &applied) == WC_ERROR_FORMAT);
    OK(wc_client_free(stranger));
    OK(wc_schema_free(other));
}

static void check_one_world(void) {
    static const uint8_t speech[300];
    wc_world *world;
    wc_server *server;
    wc_tick_output *output;
    wc_mirror mirrors[ROOM];
    wc_witness_id refused;
    wc_status error;
    wc_vec3 at;
    char text[256];
    size_t count;
    DEFAULTS(wc_config, config);
    DEFAULTS(wc_game_event, howl);
    OK(wc_world_new(&config, &world));
    OK(wc_tick_output_new(&output));
    OK(wc_server_new(schema, world, &server));
    wc_witness_id witness = join(server, add_being(server, world, PLAYER, 0));
    wc_entity_id wolf = add_being(server, world, WOLF, 10);
    OK(wc_server_tick(server, 0, output));
    check_other_schema(server);
    check_values(server, output, wolf);
    check_audiences(server, output, wolf, witness);
    check_movement(server, world, output, wolf);
    OK(wc_client_entities(client, mirrors, sizeof *mirrors, ROOM, &count));
    EXPECT(count == 1 && mirrors[0].key == WOLF && mirrors[0].kind == 0 && mirrors[0].tick > 0);

    OK(wc_server_emit(server, &howl, speech, sizeof speech));
    OK(wc_server_tick(server, 0, output));
    OK(wc_server_refusal(server, 0, &refused, &error, text, sizeof text, &count));
    EXPECT(refused == witness && error == WC_ERROR_LIMIT_EXCEEDED && count > 1);
    NONE(wc_server_refusal(server, 1, &refused, &error, text, sizeof text, &count));

    howl.id = 17;
    howl.reliable = 1;
    howl.lifetime_ticks = 150;
    OK(wc_server_emit(server, &howl, (const uint8_t *)"howl", 4));
    OK(wc_world_despawn(world, wolf));
    settle(server, output);
    GIVES(size_t, 0, wc_client_entity_count, client);
    NONE(wc_client_entity(client, WOLF, mirrors, sizeof *mirrors));
    EXPECT(wc_client_get_position(client, WOLF, PLACE, NULL, &at) == WC_ERROR_UNKNOWN);
    EXPECT(counts[WC_CHANGE_KIND_SPAWNED] == 1 && counts[WC_CHANGE_KIND_DESPAWNED] == 1);
    EXPECT(counts[WC_CHANGE_KIND_EVENT] == 1);

    EXPECT(wc_server_save(server, wolf, NULL, 0) == WC_ERROR_CONFLICT);
    OK(wc_world_free(world));
    EXPECT(wc_server_commit(server) == WC_ERROR_STALE_HANDLE);
    OK(wc_server_free(server));
    OK(wc_tick_output_free(output));
}

// Runs ticks of both cells, and counts the arrivals, each of which must bring its extra bytes.
static int run_cells(two_cells *space, wc_server **servers, int ticks) {
    int arrivals = 0;
    for (int turn = 0; turn < 2 * ticks; turn++) {
        int id = turn % 2;
        wc_cell_event event;
        wc_offload offload;
        if (id == 0) {
            advance_space(space);
        }
        while (SOME(wc_server_poll_event(servers[id], &event, sizeof event))) {
            if (event.kind == WC_CELL_EVENT_KIND_ARRIVED) {
                EXPECT(event.length == 7 && memcmp(event.bytes, "address", 7) == 0);
                arrivals++;
            }
        }
        OK(wc_server_commit(servers[id]));
        OK(wc_cell_begin_tick(space->cells[id], space->now_ns, space->outputs[id]));
        while (SOME(wc_cell_poll_offload(space->cells[id], &offload, sizeof offload))) {
            OK(wc_server_hand_off(servers[id], offload.entity, (const uint8_t *)"address", 7));
        }
        OK(wc_cell_finish_tick(space->cells[id], space->outputs[id]));
        OK(wc_server_encode(servers[id], space->outputs[id]));
        deliver(servers[id]);
    }
    return arrivals;
}

static void check_cells(void) {
    wc_server *servers[2];
    wc_payload payload;
    DEFAULTS(wc_partition_config, partition);
    DEFAULTS(wc_handoff_config, config);
    partition.ghost_distance = 60;
    config.partition = &partition;
    config.checkpoint_every_ns = 0;
    two_cells space = open_space(&config);
    for (int id = 0; id < 2; id++) {
        OK(wc_server_new(schema, space.worlds[id], &servers[id]));
    }
    EXPECT(wc_server_tick(servers[0], 0, space.outputs[0]) == WC_ERROR_CONFLICT);
    run_cells(&space, servers, 8);
    wc_entity_id player = add_being(servers[0], space.worlds[0], PLAYER, 90);
    wc_entity_id wolf = add_being(servers[1], space.worlds[1], WOLF, 120);
    join(servers[0], player);
    OK(wc_server_set_integer(servers[0], player, HEALTH, 55));
    OK(wc_server_set_integer(servers[1], wolf, HEALTH, 66));
    EXPECT(run_cells(&space, servers, 150) == 0);
    GIVES(int64_t, 66, wc_client_get_integer, client, WOLF, HEALTH, NULL);

    OK(wc_world_set_position(space.worlds[0], player, 150, 0));
    OK(wc_server_set_integer(servers[1], wolf, HEALTH, 77));
    EXPECT(run_cells(&space, servers, 150) == 1);
    GIVES(int64_t, 77, wc_client_get_integer, client, WOLF, HEALTH, NULL);
    OK(wc_world_entity_by_key(space.worlds[1], PLAYER, &player));
    GIVES(int64_t, 55, wc_server_get_integer, servers[1], player, HEALTH);
    OK(wc_server_save(servers[1], wolf, (const uint8_t *)"den", 3));
    OK(wc_cell_payload(space.cells[1], wolf, &payload, sizeof payload));
    EXPECT(payload.length > 3);

    // A payload that no server wrote is refused, and the arrival is still told.
    wc_cell_event event;
    wc_offload offload;
    wc_entity_id stray = spawn(space.worlds[0], 3, 190, 0);
    OK(wc_cell_set_payload(space.cells[0], stray, (const uint8_t *)"\xff", 1));
    OK(wc_cell_begin_tick(space.cells[0], space.now_ns, space.outputs[0]));
    OK(wc_cell_poll_offload(space.cells[0], &offload, sizeof offload));
    OK(wc_cell_hand_off(space.cells[0], stray));
    OK(wc_cell_finish_tick(space.cells[0], space.outputs[0]));
    advance_space(&space);
    wc_status status;
    while ((status = wc_server_poll_event(servers[1], &event, sizeof event)) == WC_OK) {
    }
    EXPECT(status == WC_ERROR_FORMAT);
    OK(wc_server_poll_event(servers[1], &event, sizeof event));
    EXPECT(event.kind == WC_CELL_EVENT_KIND_ARRIVED && event.key == 3);

    for (int id = 0; id < 2; id++) {
        OK(wc_server_free(servers[id]));
    }
    close_space(&space);
}

void check_replication(void) {
    declare();
    check_one_world();
    check_cells();
    OK(wc_client_free(client));
    OK(wc_schema_free(schema));
}
