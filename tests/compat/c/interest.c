// One witness at the origin, with a radius of 100, and what it is sent.

#include "compat.h"

static wc_world *world;
static wc_tick_output *output;
static wc_entity_id player;
static wc_witness_id witness;

// The latest tick's packet, which is all zeros if there was none.
static wc_packet packet;
static wc_tick_stats stats;
static uint64_t keys[ROOM], baselines[ROOM];
static wc_entity_id handles[ROOM];
static uint8_t details[ROOM];

static void start_with(wc_delivery delivery, wc_bool updates) {
    static const float thresholds[] = {50};
    wc_executor *executor;
    OK(wc_executor_with_threads(2, &executor));
    DEFAULTS(wc_config, config);
    config.space = 9;
    config.updates = updates;
    config.executor = executor;
    config.detail_thresholds = thresholds;
    config.detail_threshold_count = 1;
    config.reserve_entities = ROOM;
    OK(wc_world_new(&config, &world));
    OK(wc_executor_free(executor));
    OK(wc_tick_output_new(&output));

    DEFAULTS(wc_witness, settings);
    EXPECT(settings.radius == 100 && settings.budget_bytes == 1200);
    settings.entity = player = spawn(world, 100, 0, 0);
    settings.delivery = delivery;
    OK(wc_world_add_witness(world, &settings, &witness));
}

static void start(wc_delivery delivery) {
    start_with(delivery, 1);
}

static void stop(void) {
    OK(wc_tick_output_free(output));
    OK(wc_world_free(world));
}

// Whether the next tick sends this many leaves, enters and updates.
static int sends(uint32_t leaves, uint32_t enters, uint32_t updates) {
    uint64_t number;
    size_t packets, count;
    OK(wc_world_tick_number(world, &number));
    OK(wc_world_begin_tick(world, number * TICK_NS, output));
    OK(wc_world_finish_tick(world, output));
    GIVES(uint64_t, number + 1, wc_tick_output_tick_number, output);

    memset(&packet, 0, sizeof packet);
    OK(wc_tick_output_packets(output, &packet, sizeof packet, 1, &packets));
    DEFAULTS(wc_items, items);
    items.capacity = ROOM;
    items.keys = keys;
    items.entities = handles;
    items.details = details;
    items.baselines = baselines;
    OK(wc_tick_output_items(output, 0, packets, &items, &count));
    OK(wc_tick_output_stats(output, &stats, sizeof stats));
    EXPECT(stats.packets == packets && stats.bytes == packet.bytes);
    EXPECT(stats.leaves + stats.enters + stats.updates == count);
    return packet.leaves == leaves && packet.enters == enters && packet.updates == updates;
}

static wc_explanation explain(wc_entity_id entity) {
    wc_explanation explanation;
    OK(wc_world_explain(world, witness, entity, &explanation, sizeof explanation));
    return explanation;
}

static void check_packets(void) {
    start(WC_DELIVERY_RELIABLE);
    wc_entity_id far = spawn(world, 2, 0, 80), near = spawn(world, 1, 3, 4);
    EXPECT(sends(0, 2, 0) && packet.bytes == 128 && packet.number == 0);
    EXPECT(packet.witness == witness && packet.witness_key == 100);
    EXPECT(keys[0] == 1 && handles[0] == near && details[0] == 0);
    EXPECT(keys[1] == 2 && handles[1] == far && details[1] == 1);
    EXPECT(stats.entities == 3 && stats.witnesses == 1 && stats.visible_pairs == 2);
    EXPECT(sends(0, 0, 0));

    OK(wc_world_set_update_bytes(world, near, 10));
    OK(wc_world_set_position(world, near, 6, 8));
    EXPECT(sends(0, 0, 1) && packet.bytes == 10 && packet.number == 1);
    OK(wc_world_mark_changed(world, near));
    EXPECT(sends(0, 0, 1) && keys[0] == 1);

    OK(wc_world_set_hysteresis(world, witness, 10));
    OK(wc_world_set_radius(world, witness, 75));
    EXPECT(sends(0, 0, 0) && explain(far).reason == WC_REASON_WITHIN_HYSTERESIS);
    OK(wc_world_teleport(world, far, 0, 500));
    EXPECT(sends(1, 0, 0) && keys[0] == 2 && packet.bytes == 4);
    OK(wc_world_despawn(world, near));
    EXPECT(sends(1, 0, 0) && keys[0] == 1);

    OK(wc_world_set_budget_bytes(world, witness, 100));
    OK(wc_world_set_longest_wait_ticks(world, witness, 20));
    for (int key = 3; key < 7; key++) {
        OK(wc_world_set_enter_bytes(world, spawn(world, (uint64_t)key, (float)key, 0), 40));
    }
    EXPECT(sends(0, 2, 0) && stats.deferred == 2 && stats.deferring_witnesses == 1);
    OK(wc_world_report_sent(world, output, 0, 1));
    EXPECT(sends(0, 2, 0) && keys[0] == 4 && keys[1] == 5);

    DEFAULTS(wc_items, none);
    size_t count;
    EXPECT(wc_tick_output_items(output, 0, 1, &none, &count) == WC_ERROR_CAPACITY && count == 2);
    EXPECT(wc_tick_output_items(output, 1, 1, &none, &count) == WC_ERROR_INVALID_VALUE);
    stop();
}

static void check_visibility_alone(void) {
    start_with(WC_DELIVERY_RELIABLE, 0);
    wc_entity_id other = spawn(world, 1, 1, 0);
    EXPECT(sends(0, 1, 0));
    OK(wc_world_set_position(world, other, 2, 0));
    EXPECT(sends(0, 0, 0));
    stop();
}

static void check_queries(void) {
    uint64_t list[ROOM];
    size_t count, bytes;
    start(WC_DELIVERY_RELIABLE);
    wc_entity_id other = spawn(world, 1, 30, 40);
    EXPECT(sends(0, 1, 0));

    GIVES(uint32_t, 9, wc_world_space, world);
    GIVES(size_t, 2, wc_world_entity_count, world);
    GIVES(size_t, 1, wc_world_witness_count, world);
    GIVES(wc_bool, 1, wc_world_contains, world, other);
    GIVES(wc_bool, 0, wc_world_contains, world, 0);
    GIVES(uint64_t, 1, wc_world_key, world, other);
    GIVES(wc_entity_id, other, wc_world_entity_by_key, world, 1);
    GIVES(wc_entity_id, player, wc_world_entity_of, world, witness);
    GIVES(wc_witness_id, witness, wc_world_witness_of, world, player);
    NONE(wc_world_entity_by_key(world, 2, list));
    NONE(wc_world_witness_of(world, other, list));
    OK(wc_world_pair_memory_bytes(world, &bytes));
    EXPECT(bytes > 0);
    OK(wc_world_view(world, witness, list, ROOM, &count));
    EXPECT(count == 1 && list[0] == other);
    OK(wc_world_viewers(world, other, list, ROOM, &count));
    EXPECT(count == 1 && list[0] == witness);

    char text[TEXT];
    wc_explanation pair = explain(other);
    EXPECT(pair.reason == WC_REASON_IN_RANGE && pair.is_visible && pair.in_view && pair.confirmed);
    EXPECT(pair.distance == 50 && pair.delta == 3 && pair.boost == 1 && pair.curve == 0);
    EXPECT(explain(player).reason == WC_REASON_OWN_ENTITY);
    OK(wc_world_explain_text(world, witness, other, text, TEXT, &count));
    EXPECT(count > 1 && count == strlen(text) + 1);

    OK(wc_world_witnesses(world, list, ROOM, &count));
    EXPECT(count == 1 && list[0] == witness);
    OK(wc_world_remove_witness(world, witness));
    GIVES(size_t, 0, wc_world_witness_count, world);
    stop();
}

static void check_rules(void) {
    start(WC_DELIVERY_RELIABLE);
    wc_entity_id tower = spawn(world, 1, 150, 0), flag = spawn(world, 2, 10, 0);
    OK(wc_world_set_parent(world, flag, tower));
    GIVES(wc_entity_id, tower, wc_world_parent, world, flag);
    EXPECT(sends(0, 0, 0) && explain(tower).reason == WC_REASON_OUT_OF_RANGE);
    EXPECT(explain(flag).reason == WC_REASON_PARENT_UNSEEN);

    OK(wc_world_set_appeal_radius(world, tower, 60));
    EXPECT(sends(0, 2, 0) && keys[0] == 1 && explain(tower).reason == WC_REASON_APPEAL);
    OK(wc_world_set_pair_visibility(world, witness, tower, WC_PAIR_VISIBILITY_HIDDEN));
    EXPECT(sends(2, 0, 0) && keys[0] == 2 && explain(tower).reason == WC_REASON_HIDDEN);
    OK(wc_world_set_appeal_radius(world, tower, 0));
    OK(wc_world_set_pair_visibility(world, witness, tower, WC_PAIR_VISIBILITY_ALWAYS));
    EXPECT(explain(tower).reason == WC_REASON_ALWAYS_VISIBLE_TO_WITNESS);
    OK(wc_world_set_pair_visibility(world, witness, tower, WC_PAIR_VISIBILITY_NORMAL));

    OK(wc_world_set_visible_to_group(world, tower, 77, 1));
    OK(wc_world_set_group_member(world, witness, 77, 1));
    EXPECT(explain(tower).reason == WC_REASON_GROUP && explain(tower).group == 77);
    OK(wc_world_set_group_member(world, witness, 77, 0));
    OK(wc_world_set_always_visible(world, tower, 1));
    EXPECT(explain(tower).reason == WC_REASON_ALWAYS_VISIBLE);

    OK(wc_world_set_parent(world, flag, 0));
    OK(wc_world_set_layers(world, flag, 2));
    OK(wc_world_set_witness_layers(world, witness, 1));
    EXPECT(sends(0, 1, 0) && keys[0] == 1 && explain(flag).reason == WC_REASON_OTHER_LAYER);

    OK(wc_world_set_always_visible(world, tower, 0));
    OK(wc_world_set_view(world, witness, &flag, 1));
    EXPECT(sends(1, 1, 0) && keys[1] == 2 && explain(flag).reason == WC_REASON_LISTED);
    OK(wc_world_set_view(world, witness, NULL, 0));
    EXPECT(sends(1, 0, 0) && explain(flag).reason == WC_REASON_UNLISTED);
    OK(wc_world_unset_view(world, witness));
    EXPECT(explain(flag).reason == WC_REASON_OTHER_LAYER);
    stop();
}

static void check_curves(void) {
    wc_curve_id slow;
    start(WC_DELIVERY_RELIABLE);
    wc_entity_id other = spawn(world, 1, 25, 0);
    DEFAULTS(wc_curve, curve);
    curve.min = 10;
    curve.max = 30;
    curve.has_range = 1;
    curve.range = 50;
    NONE(wc_world_curve_by_name(world, "slow", &slow));
    OK(wc_world_add_curve(world, "slow", &curve, &slow));
    GIVES(wc_curve_id, slow, wc_world_curve_by_name, world, "slow");

    OK(wc_world_set_kind_curve(world, 0, slow));
    EXPECT(explain(other).curve == slow && explain(other).delta == 20);
    OK(wc_world_set_curve(world, other, 0));
    EXPECT(explain(other).delta == 2);
    OK(wc_world_set_pair_curve(world, witness, other, slow));
    OK(wc_world_set_pair_boost(world, witness, other, 4));
    EXPECT(explain(other).delta == 5);
    OK(wc_world_set_pair_curve(world, witness, other, WC_NO_CURVE));
    EXPECT(explain(other).delta == 0.5f);
    stop();
}

static void check_losses(void) {
    start(WC_DELIVERY_ACKNOWLEDGED);
    wc_entity_id other = spawn(world, 1, 1, 0);
    EXPECT(sends(0, 1, 0) && baselines[0] == WC_NO_BASELINE);
    OK(wc_world_report_lost(world, witness, packet.number));
    EXPECT(sends(0, 1, 0) && stats.lost_packets == 1 && !explain(other).confirmed);
    OK(wc_world_acknowledge(world, witness, packet.number));
    OK(wc_world_mark_changed(world, other));
    EXPECT(sends(0, 0, 1) && baselines[0] == 2 && explain(other).confirmed);
    OK(wc_world_reset_witness(world, witness));
    EXPECT(sends(0, 1, 0));
    stop();
}

static void check_inbox(void) {
    wc_inbox *inbox;
    wc_entity_id other;
    start(WC_DELIVERY_ACKNOWLEDGED);
    OK(wc_world_inbox(world, &inbox));
    DEFAULTS(wc_entity, entity);
    entity.has_key = 1;
    entity.key = 1;
    entity.x = 150;
    OK(wc_inbox_spawn(inbox, &entity));
    NONE(wc_world_entity_by_key(world, 1, &other));
    OK(wc_inbox_set_radius(inbox, witness, 200));
    OK(wc_inbox_set_budget_bytes(inbox, witness, 500));
    EXPECT(sends(0, 1, 0) && stats.commands == 3);
    OK(wc_world_entity_by_key(world, 1, &other));

    OK(wc_inbox_report_lost(inbox, witness, packet.number));
    OK(wc_inbox_teleport(inbox, other, 1, 1));
    EXPECT(sends(0, 1, 0) && explain(other).distance < 2);
    OK(wc_inbox_acknowledge(inbox, witness, packet.number));
    OK(wc_inbox_set_position(inbox, other, 0, 2));
    EXPECT(sends(0, 0, 1) && explain(other).distance == 2);
    OK(wc_inbox_reset_witness(inbox, witness));
    EXPECT(sends(0, 1, 0));

    OK(wc_inbox_acknowledge(inbox, witness, packet.number));
    OK(wc_inbox_despawn(inbox, other));
    OK(wc_inbox_despawn(inbox, other));
    EXPECT(sends(1, 0, 0) && stats.rejections == 1);
    wc_status error;
    char text[TEXT];
    size_t count;
    OK(wc_tick_output_rejection(output, 0, &error, text, TEXT, &count));
    EXPECT(error == WC_ERROR_STALE_HANDLE && count == strlen(text) + 1);
    NONE(wc_tick_output_rejection(output, 1, &error, text, TEXT, &count));
    OK(wc_inbox_free(inbox));
    stop();
}

void check_interest(void) {
    check_packets();
    check_visibility_alone();
    check_queries();
    check_rules();
    check_curves();
    check_losses();
    check_inbox();
}
