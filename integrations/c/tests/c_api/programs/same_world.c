// The script of same_world.rs, call for call.

#include "transcript.h"

enum { ENTITIES = 120, WITNESSES = 12, TICKS = 150 };

static const char *const REQUESTS[] = {
    [WC_REQUEST_KIND_LOAD] = "Load",
    [WC_REQUEST_KIND_SAVE] = "Save",
    [WC_REQUEST_KIND_UNLOAD] = "Unload",
};
static const char *const BANDS[] = {
    [WC_BAND_NONE] = "None",       [WC_BAND_IMMEDIATE] = "Some(Immediate)",
    [WC_BAND_HIGH] = "Some(High)", [WC_BAND_NORMAL] = "Some(Normal)",
    [WC_BAND_LOW] = "Some(Low)",   [WC_BAND_PREFETCH] = "Some(Prefetch)",
};
static const char *const EVENTS[] = {
    [WC_CHUNK_EVENT_KIND_LOADED] = "Loaded",
    [WC_CHUNK_EVENT_KIND_UNLOADED] = "Unloaded",
    [WC_CHUNK_EVENT_KIND_FAILED] = "Failed",
    [WC_CHUNK_EVENT_KIND_TIMED_OUT] = "TimedOut",
};

static wc_world *world;
static wc_streamer *streamer;
static wc_controller *controller;
static wc_inbox *inbox;
static wc_tick_output *output;
static wc_curve_id steep;
static wc_entity_id entities[ENTITIES];
static wc_witness_id witnesses[WITNESSES];
static float xs[ENTITIES], ys[ENTITIES];

static wc_controller *make_controller(void) {
    DEFAULTS(wc_elastic, elastic);
    elastic.min_cells = 2;
    elastic.max_cells = 9;
    elastic.add_above = 0.3f;
    elastic.retire_below = 0.1f;
    elastic.patience_rounds = 7;
    DEFAULTS(wc_partition_config, config);
    config.ghost_distance = 70;
    config.ghost_load = 0.001f;
    config.offload_margin = 3;
    config.tolerance = 0.08f;
    config.safety_bound = 0.9f;
    config.has_max_shed = 1;
    config.max_shed = 0.05f;
    config.elastic = &elastic;
    wc_map *map;
    wc_controller *made;
    CHECK(wc_map_new(7, (wc_rect){-100, -50, 500, 400}, 3, &map));
    CHECK(wc_controller_new(map, &config, &made));
    CHECK(wc_map_free(map));
    return made;
}

static void make_world(void) {
    DEFAULTS(wc_streaming_config, streaming);
    streaming.chunk_size = 32;
    streaming.load_radius = 1;
    streaming.unload_radius = 2;
    streaming.prefetch_radius = 3;
    streaming.prefetch_speed = 20;
    streaming.loads_per_tick = 6;
    streaming.unloads_per_tick = 4;
    streaming.has_loads_in_flight = 1;
    streaming.loads_in_flight = 9;
    streaming.unload_delay_ns = 120000000;
    streaming.timeout_ns = 400000000;
    streaming.retry_delay_ns = 70000000;
    DEFAULTS(wc_curve, curve);
    curve.min = 2;
    curve.max = 9;
    wc_executor *executor;
    CHECK(wc_executor_with_threads(2, &executor));
    wc_controller *partition = make_controller();

    DEFAULTS(wc_config, config);
    config.space = 7;
    config.executor = executor;
    config.simd = WC_SIMD_PORTABLE;
    config.default_curve = &curve;
    config.window = 3;
    config.leave_bytes = 6;
    config.enter_share = 0.7f;
    config.ack_timeout_ticks = 8;
    config.detail_thresholds = (float[]){20, 45};
    config.detail_threshold_count = 2;
    config.detail_hysteresis = 4;
    config.streaming = &streaming;
    config.partition = partition;
    CHECK(wc_world_new(&config, &world));
    CHECK(wc_executor_free(executor));
    CHECK(wc_controller_free(partition));

    curve.max = 30;
    curve.has_range = 1;
    curve.range = 40;
    CHECK(wc_world_add_curve(world, "steep", &curve, &steep));
    CHECK(wc_world_set_kind_curve(world, 2, steep));
    CHECK(wc_world_streamer(world, &streamer));
    CHECK(wc_world_controller(world, &controller));
    CHECK(wc_world_inbox(world, &inbox));
    CHECK(wc_tick_output_new(&output));
}

static void spawn(size_t index) {
    DEFAULTS(wc_entity, entity);
    entity.x = xs[index] = (float)roll(300);
    entity.y = ys[index] = (float)roll(200);
    entity.has_key = index % 5 != 0;
    entity.key = 1000 + index;
    entity.update_bytes = 10 + index % 7;
    entity.enter_bytes = 30 + index % 11;
    entity.load = 0.01f;
    entity.layers = 1 + index % 3;
    entity.kind = index % 4;
    entity.curve = index % 9 ? WC_NO_CURVE : steep;
    CHECK(wc_world_spawn(world, &entity, &entities[index]));
}

static void add_witness(size_t index) {
    DEFAULTS(wc_witness, witness);
    witness.entity = entities[index];
    witness.radius = 60;
    witness.hysteresis = 5;
    witness.budget_bytes = 150;
    witness.layers = index % 4 ? 3 : 1;
    witness.longest_wait_ticks = index % 3 ? WC_NO_LONGEST_WAIT : 6;
    witness.delivery = index % 2 ? WC_DELIVERY_ACKNOWLEDGED : WC_DELIVERY_RELIABLE;
    CHECK(wc_world_add_witness(world, &witness, &witnesses[index]));

    wc_anchor_id id;
    DEFAULTS(wc_anchor, anchor);
    anchor.weight = index ? 1 : 2;
    anchor.prefetch = index % 2;
    if (index < 3) {
        CHECK(wc_world_add_anchor(world, entities[index], &anchor, &id));
    }
}

static wc_status meddle(void) {
    size_t index = WITNESSES + roll(ENTITIES - WITNESSES);
    wc_entity_id entity = entities[index], other = entities[roll(ENTITIES)];
    wc_witness_id witness = witnesses[roll(WITNESSES)];
    uint32_t n = (uint32_t)roll(60);
    // clang-format off
    switch (roll(26)) {
    case 0: CHECK(wc_world_despawn(world, entity)); spawn(index); return WC_OK;
    case 1: return wc_world_teleport(world, entity, xs[index] = 5 * n, ys[index] = n);
    case 2: return wc_world_mark_changed(world, entity);
    case 3: return wc_world_set_update_bytes(world, entity, n);
    case 4: return wc_world_set_enter_bytes(world, entity, n);
    case 5: return wc_world_set_load(world, entity, n / 1024.0f);
    case 6: return wc_world_set_radius(world, witness, 2.0f * n - 20);
    case 7: return wc_world_set_hysteresis(world, witness, n % 8);
    case 8: return wc_world_set_budget_bytes(world, witness, 60 + 4 * n);
    case 9: return wc_world_set_longest_wait_ticks(world, witness, n % 2 ? n : WC_NO_LONGEST_WAIT);
    case 10: return wc_world_set_always_visible(world, entity, n < 10);
    case 11: return wc_world_set_appeal_radius(world, entity, n);
    case 12: return wc_world_set_visible_to_group(world, entity, n % 3, n % 2);
    case 13: return wc_world_set_group_member(world, witness, n % 3, n % 2);
    case 14: return wc_world_set_layers(world, entity, n % 4);
    case 15: return wc_world_set_witness_layers(world, witness, 1 + n % 3);
    case 16: return wc_world_set_pair_visibility(world, witness, entity, n % 3);
    case 17: return wc_world_set_parent(world, entity, n % 2 ? other : 0);
    case 18: return wc_world_set_curve(world, entity, n % 2 ? steep : WC_NO_CURVE);
    case 19: return wc_world_set_pair_curve(world, witness, entity, n % 2 ? steep : WC_NO_CURVE);
    case 20: return wc_world_set_pair_boost(world, witness, entity, n % 5);
    case 21: return wc_world_reset_witness(world, witness);
    case 22: return wc_inbox_set_radius(inbox, witness, 2.0f * n - 20);
    case 23: return wc_inbox_set_budget_bytes(inbox, witness, 60 + 4 * n);
    case 24: return wc_controller_set_pinned(controller, n % 3, n < 10);
    default: return wc_streamer_mark_dirty(streamer, (wc_chunk){n % 10, n / 10});
    }
    // clang-format on
}

static void answer_packets(void) {
    LIST(wc_packet, packets, wc_tick_output_packets, output);
    for (size_t i = 0; i < packets_count; i++) {
        const wc_packet *packet = &packets[i];
        say_packet(output, i, packet);
        size_t fate = roll(8);
        if (fate == 0) {
            CHECK(wc_world_report_sent(world, output, i, 1));
        }
        if (packet->witness_key % 2 == 0 || fate == 1) {
            continue;
        }
        CHECK(fate == 2   ? wc_world_report_lost(world, packet->witness, packet->number)
              : fate == 3 ? wc_inbox_acknowledge(inbox, packet->witness, packet->number)
                          : wc_world_acknowledge(world, packet->witness, packet->number));
    }
}

static void answer_chunks(void) {
    LIST(wc_chunk_event, events, wc_tick_output_chunk_events, output);
    for (const wc_chunk_event *event = events; event < events + events_count; event++) {
        printf("chunk %d %d %s", event->chunk.x, event->chunk.y, EVENTS[event->kind]);
        printf(event->kind >= WC_CHUNK_EVENT_KIND_FAILED ? "(%s)\n" : "\n",
               REQUESTS[event->request]);
    }
    LIST(wc_chunk_request, requests, wc_tick_output_chunk_requests, output);
    for (const wc_chunk_request *it = requests; it < requests + requests_count; it++) {
        printf("request %d %d %s %s\n", it->chunk.x, it->chunk.y, REQUESTS[it->kind],
               BANDS[it->band]);
        size_t fate = roll(10);
        if (fate == 1) {
            CHECK(wc_inbox_complete_chunk(inbox, it->ticket, WC_OUTCOME_FAILED));
        } else if (fate > 1) {
            CHECK(wc_streamer_complete(streamer, it->ticket, WC_OUTCOME_DONE));
        }
    }
    wc_streaming_stats s;
    CHECK(wc_streamer_stats(streamer, &s, sizeof s));
    SAY("chunks", s.anchors, s.queued, s.loading, s.failed, s.loaded, s.saving, s.unloading,
        s.tracked);
}

static void say_balance(void) {
    const wc_plan *plan;
    char text[4096];
    size_t length;
    CHECK(wc_tick_output_plan(output, &plan));
    CHECK(wc_plan_text(plan, text, sizeof text, &length));
    say_bytes("plan", (const uint8_t *)text, length - 1);
    LIST(wc_decision, decisions, wc_plan_decisions, plan);
    for (const wc_decision *it = decisions; it < decisions + decisions_count; it++) {
        SAY("split", it->split, bits(it->old_position), bits(it->new_position),
            bits(it->entity_limit), it->constrained_by, it->causes_offload);
    }
    LIST(wc_forecast, cells, wc_plan_cells, plan);
    for (const wc_forecast *it = cells; it < cells + cells_count; it++) {
        SAY("cell", it->cell, bits(it->load), bits(it->predicted_load), bits(it->shed_load));
        say_rect("rect", it->rect);
    }
    wc_advice advice;
    if (CHECK(wc_plan_advice(plan, &advice, sizeof advice))) {
        EXPECT(advice.kind == WC_ADVICE_KIND_ADD_CELLS);
        SAY("wanted", advice.cell_count);
    }
    LIST(wc_offload, offloads, wc_tick_output_offloads, output);
    for (const wc_offload *it = offloads; it < offloads + offloads_count; it++) {
        SAY("offload", it->entity, it->key, it->from, it->to);
    }
}

static void say_stats(void) {
    wc_tick_stats s;
    CHECK(wc_tick_output_stats(output, &s, sizeof s));
    SAY("input", s.commands, s.rejections, s.entities, s.witnesses, s.witnesses_visited);
    SAY("output", s.visible_pairs, s.packets, s.leaves, s.enters, s.updates, s.bytes);
    SAY("waits", s.deferred, s.deferring_witnesses, s.lost_packets, s.total_wait_ticks,
        s.longest_wait_ticks);

    wc_witness_id witness = witnesses[roll(WITNESSES)];
    wc_entity_id entity = entities[roll(ENTITIES)];
    wc_explanation e;
    char text[512];
    size_t length;
    CHECK(wc_world_explain(world, witness, entity, &e, sizeof e));
    CHECK(wc_world_explain_text(world, witness, entity, text, sizeof text, &length));
    SAY(text, e.is_visible, e.in_view, e.confirmed, e.wait_ticks, e.detail, e.curve);
    SAY("urgency", bits(e.distance), bits(e.boost), bits(e.delta));
}

int main(void) {
    make_world();
    for (size_t i = 0; i < ENTITIES; i++) {
        spawn(i);
    }
    for (size_t i = 0; i < WITNESSES; i++) {
        add_witness(i);
    }
    for (uint64_t tick = 1; tick <= TICKS; tick++) {
        for (size_t i = 0; i < ENTITIES; i++) {
            xs[i] += (float)roll(9) - 3;
            ys[i] += (float)roll(9) - 4;
        }
        CHECK(wc_world_set_positions(world, entities, xs, ys, ENTITIES - 10));
        for (int i = 0; i < 6; i++) {
            if (meddle() < 0) {
                printf("refused: %s\n", wc_last_error());
            }
        }
        CHECK(wc_world_tick(world, tick * 50000000, output));
        say_stats();
        say_balance();
        answer_packets();
        answer_chunks();
    }
}
