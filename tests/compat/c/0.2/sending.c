// What is sent: sizes by detail, retained entities, events, acknowledgements and curves by error.

#include "compat.h"

static wc_world *world;
static wc_tick_output *output;
static wc_witness settings;
static wc_witness_id witness;

// The last tick's results. The packet is zeros if there was none.
static wc_tick_stats stats;
static wc_packet packet;
static wc_flag own[ROOM], retained[ROOM];
static wc_event_item events[ROOM];

// Replaces the world with one that has only a player at the origin, whose witness has `settings`.
static void start(void) {
    DEFAULTS(wc_config, config);
    config.return_bytes = 3;
    config.detail_thresholds = &(float){50};
    config.detail_threshold_count = 1;
    OK(wc_world_free(world));
    OK(wc_world_new(&config, &world));
    settings.entity = spawn(world, 1, 0, 0);
    OK(wc_world_add_witness(world, &settings, &witness));
    OK(wc_witness_init(&settings, sizeof settings));
}

static void tick(void) {
    size_t packets, count;
    DEFAULTS(wc_items, items);
    items.capacity = ROOM;
    items.own = own;
    items.retained = retained;
    memset(&packet, 0, sizeof packet);
    OK(wc_world_tick(world, 0, output));
    OK(wc_tick_output_stats(output, &stats, sizeof stats));
    OK(wc_tick_output_packets(output, &packet, sizeof packet, 1, &packets));
    OK(wc_tick_output_items(output, 0, packets, &items, &count));
    EXPECT(count == packet.leaves + packet.enters + packet.updates);
    OK(wc_tick_output_events(output, 0, packets, events, sizeof *events, ROOM, &count));
    EXPECT(count == packet.events && count == stats.events);
}

static void check_sizes(void) {
    settings.sees_own_entity = 1;
    settings.budget_bytes = 70;
    start();
    GIVES(uint32_t, 70, wc_world_budget_bytes, world, witness);
    wc_entity_id far = spawn(world, 2, 60, 0);
    OK(wc_world_set_detail_bytes(world, far, 1, 5, 11));
    tick();
    EXPECT(packet.enters == 1 && own[0] && stats.waiting_enters == 1);
    tick();
    EXPECT(packet.enters == 1 && !own[0] && packet.bytes == 11);
    OK(wc_world_mark_all_changed(world, &far, 1));
    tick();
    EXPECT(packet.updates == 1 && packet.bytes == 5);
    OK(wc_world_unset_detail_bytes(world, far, 1));
    OK(wc_world_mark_all_changed(world, &far, 1));
    tick();
    EXPECT(packet.bytes == 24);
}

static void walk(wc_witness_id walker, float x) {
    wc_entity_id entity;
    OK(wc_world_entity_of(world, walker, &entity));
    OK(wc_world_set_position(world, entity, x, 0));
    tick();
}

static void check_retained(void) {
    wc_entity_id prop;
    wc_explanation pair;
    start();
    DEFAULTS(wc_entity, entity);
    entity.retained = 1;
    OK(wc_world_spawn(world, &entity, &prop));
    tick();
    walk(witness, 500);
    OK(wc_world_explain(world, witness, prop, &pair, sizeof pair));
    EXPECT(packet.leaves == 1 && retained[0] && pair.retained);
    walk(witness, 0);
    EXPECT(packet.enters == 1 && retained[0] && packet.bytes == 3);

    OK(wc_world_set_retained(world, prop, 0));
    walk(witness, 500);
    EXPECT(packet.leaves == 1 && !retained[0]);
    OK(wc_world_set_retained(world, prop, 1));
    OK(wc_world_set_max_retained(world, witness, 0));
    walk(witness, 0);
    walk(witness, 500);
    walk(witness, 0);
    EXPECT(packet.enters == 1 && !retained[0]);
}

static void check_events(void) {
    wc_inbox *inbox;
    settings.delivery = WC_DELIVERY_ACKNOWLEDGED;
    start();
    DEFAULTS(wc_game_event, shot);
    shot.point = AT(250, 0, 0);
    OK(wc_world_emit(world, &shot, NULL, 0));
    shot.radius = 400;
    shot.id = 17;
    shot.reliable = 1;
    OK(wc_world_emit(world, &shot, (const uint8_t *)"bang", 4));
    tick();
    uint64_t serial = events[0].serial;
    EXPECT(packet.events == 1 && events[0].id == 17 && events[0].bytes == 20);
    EXPECT(events[0].length == 4 && memcmp(events[0].payload, "bang", 4) == 0);

    // The second packet arrives and the first does not, so the shot is sent again.
    DEFAULTS(wc_game_event, shout);
    shout.entity = spawn(world, 2, 10, 0);
    shout.has_bytes = 1;
    shout.bytes = 2;
    OK(wc_world_emit(world, &shout, NULL, 0));
    tick();
    EXPECT(packet.number == 1 && packet.enters == 1 && events[packet.events - 1].bytes == 2);
    OK(wc_world_acknowledge_window(world, witness, 1, 0));
    tick();
    EXPECT(stats.lost_packets == 1 && packet.events == 1 && events[0].serial == serial);
    OK(wc_world_inbox(world, &inbox));
    OK(wc_inbox_acknowledge_window(inbox, witness, packet.number, 1));
    OK(wc_inbox_free(inbox));

    // Only the event that is never answered expires.
    size_t expired = 0;
    shot.lifetime_ticks = 3;
    OK(wc_world_emit(world, &shot, NULL, 0));
    for (int i = 0; i < 70; i++) {
        tick();
        expired += stats.expired_events;
    }
    EXPECT(expired == 1);

    OK(wc_world_emit(world, &shout, NULL, 0));
    tick();
    uint32_t session = packet.session;
    OK(wc_world_reset_witness(world, witness));
    tick();
    EXPECT(packet.enters == 1 && packet.session != session);
}

// How many updates an entity gets in 20 ticks of steady movement.
static unsigned updates_at_velocity(float velocity) {
    unsigned updates = 0;
    wc_entity_id runner;
    wc_vec3 kept;
    start();
    DEFAULTS(wc_entity, entity);
    DEFAULTS(wc_curve, curve);
    curve.has_precision = 1;
    curve.precision = 0.1f;
    curve.extrapolation_ticks = 30;
    OK(wc_world_add_curve(world, "runner", &curve, &entity.curve));
    OK(wc_world_spawn(world, &entity, &runner));
    OK(wc_world_set_velocities(world, &runner, &AT(velocity, 0, 0), 1));
    OK(wc_world_velocity(world, runner, &kept));
    EXPECT(kept.x == velocity && kept.y == 0);
    for (int i = 1; i <= 20; i++) {
        OK(wc_world_set_position(world, runner, (float)i, 0));
        tick();
        updates += packet.updates;
    }
    return updates;
}

static void check_early_updates(wc_bool is_early) {
    settings.delivery = WC_DELIVERY_ACKNOWLEDGED;
    settings.early_updates = is_early;
    settings.keeps_baselines = 1;
    settings.max_entities = 1;
    start();
    wc_entity_id arrow = spawn(world, 2, 1, 0);
    spawn(world, 3, 50, 0);
    tick();
    EXPECT(packet.enters == 1 && stats.capped_witnesses == 1);
    OK(wc_world_set_position(world, arrow, 2, 0));
    tick();
    EXPECT(packet.updates == is_early);
}

void check_sending(void) {
    OK(wc_tick_output_new(&output));
    OK(wc_witness_init(&settings, sizeof settings));
    check_sizes();
    check_retained();
    check_events();
    EXPECT(updates_at_velocity(1) < 3 && updates_at_velocity(0) > 10);
    check_early_updates(0);
    check_early_updates(1);
    OK(wc_world_free(world));
    OK(wc_tick_output_free(output));
}
