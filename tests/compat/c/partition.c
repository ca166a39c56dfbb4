// A strip of 1,000 by 100 on two cells, with all of its load in the western one.

#include "compat.h"

enum { ENTITIES = 16 };

static wc_partition_config config;
static wc_controller *controller;
static const wc_map *map;
static wc_scanner *scanner;
static wc_report *report;
static wc_plan *plan;
static wc_columns columns;
static float xs[ENTITIES], ys[ENTITIES], loads[ENTITIES];
static wc_cell_id owners[ENTITIES];

static void start(void) {
    wc_map *first;
    OK(wc_map_new(4, (wc_rect){0, 0, 1000, 100}, 2, &first));
    OK(wc_controller_new(first, &config, &controller));
    OK(wc_map_free(first));
    OK(wc_controller_map(controller, &map));
    for (int i = 0; i < ENTITIES; i++) {
        xs[i] = (float)(10 + 20 * i);
        ys[i] = 50;
        loads[i] = 0.0625f;
        owners[i] = 0;
    }
}

static wc_split only_split(void) {
    wc_split split;
    size_t count;
    OK(wc_map_splits(map, &split, sizeof split, 1, &count));
    EXPECT(count == 1);
    return split;
}

static size_t cell_count(void) {
    wc_cell_id cells[ROOM];
    size_t count;
    OK(wc_map_cells(map, cells, ROOM, &count));
    return count;
}

// Each report goes through its stored form, as it would between processes.
static void send_report(void) {
    static uint8_t bytes[16 << 10];
    size_t length;
    wc_report *received;
    OK(wc_report_to_bytes(report, bytes, sizeof bytes, &length));
    EXPECT(wc_report_from_bytes(bytes, length - 1, &received) == WC_ERROR_FORMAT);
    OK(wc_report_from_bytes(bytes, length, &received));
    OK(wc_controller_report(controller, received));
    OK(wc_report_free(received));
}

static void send_reports(void) {
    wc_cell_id cells[ROOM];
    size_t count;
    OK(wc_map_cells(map, cells, ROOM, &count));
    for (size_t i = 0; i < count; i++) {
        OK(wc_scanner_scan_cell(scanner, map, cells[i], &columns, report));
        GIVES(wc_cell_id, cells[i], wc_report_cell, report);
        send_report();
    }
}

static void run_rounds(int rounds) {
    for (int round = 0; round < rounds; round++) {
        wc_partition_offload moves[ENTITIES];
        size_t count;
        send_reports();
        OK(wc_controller_evaluate(controller, plan));
        OK(wc_controller_apply(controller, plan));
        OK(wc_scanner_offloads(scanner, map, &columns, moves, sizeof *moves, ENTITIES, &count));
        for (size_t i = 0; i < count; i++) {
            EXPECT(owners[moves[i].index] == moves[i].from);
            owners[moves[i].index] = moves[i].to;
        }
    }
}

static wc_decision decide(void) {
    wc_decision decision;
    size_t count;
    OK(wc_controller_evaluate(controller, plan));
    OK(wc_plan_decisions(plan, &decision, sizeof decision, 1, &count));
    return decision;
}

static void check_map(void) {
    wc_cell_id cells[2];
    wc_rect rect;
    size_t count;
    start();
    wc_split split = only_split();
    EXPECT(split.axis == WC_AXIS_X && split.position == 500 && !split.pinned);
    GIVES(uint32_t, 4, wc_map_space, map);
    GIVES(uint64_t, 1, wc_map_version, map);
    GIVES(wc_cell_id, 2, wc_map_next_cell_id, map);
    GIVES(wc_cell_id, 1, wc_map_cell_at, map, 500, 0);
    GIVES(wc_cell_id, 1, wc_map_offload_target, map, 0, 510, 50, 5);
    NONE(wc_map_offload_target(map, 0, 502, 50, 5, cells));
    OK(wc_map_cells_near(map, 490, 50, 20, cells, 2, &count));
    EXPECT(count == 2);
    OK(wc_map_bounds(map, &rect));
    EXPECT(is_rect(rect, 0, 0, 1000, 100));
    OK(wc_map_territory(map, 1, &rect));
    EXPECT(rect.min_x == 500 && rect.max_x > 1e30f);
    EXPECT(wc_map_rect(map, 7, &rect) == WC_ERROR_UNKNOWN);

    OK(wc_controller_move_split(controller, split.id, 400));
    OK(wc_controller_set_offloading(controller, 1, 0));
    OK(wc_controller_update_ranges(controller));
    wc_load_bounds bounds;
    OK(wc_controller_load_bounds(controller, 0, &bounds, sizeof bounds));
    EXPECT(is_rect(bounds.logical, 0, 0, 400, 100) && is_rect(bounds.required, 0, 0, 450, 100));
    EXPECT(bounds.ghost_margin == 50 && !bounds.has_loaded && bounds.interest.max_x >= 450);

    uint8_t bytes[TEXT];
    wc_map *copy;
    OK(wc_map_to_bytes(map, bytes, sizeof bytes, &count));
    OK(wc_controller_free(controller));
    EXPECT(wc_map_bounds(map, &rect) == WC_ERROR_STALE_HANDLE);
    OK(wc_map_from_bytes(bytes, count, &copy));
    OK(wc_map_rect(copy, 1, &rect));
    EXPECT(is_rect(rect, 400, 0, 1000, 100));
    GIVES(wc_bool, 0, wc_map_is_offloading, copy, 1);
    OK(wc_map_free(copy));
}

static void check_constraints(void) {
    start();
    EXPECT(decide().constraint == WC_CONSTRAINT_NO_REPORT);
    send_reports();
    GIVES(float, 0, wc_report_load, report);
    GIVES(float, 1, wc_controller_load, controller, 0);

    OK(wc_controller_set_pinned(controller, only_split().id, 1));
    EXPECT(decide().constraint == WC_CONSTRAINT_PINNED);
    GIVES(wc_bool, 0, wc_plan_moves_splits, plan);
    OK(wc_controller_set_pinned(controller, only_split().id, 0));

    OK(wc_report_set_ready(report, 0));
    send_report();
    EXPECT(decide().constraint == WC_CONSTRAINT_NOT_READY && decide().constrained_by == 1);
    OK(wc_report_set_ready(report, 1));
    OK(wc_report_set_chunks(report, (wc_rect){350, 0, 1000, 100}, 0));
    send_report();
    EXPECT(decide().constraint == WC_CONSTRAINT_CHUNK_LIMIT && decide().new_position >= 400);

    OK(wc_report_set_pending_handoffs(report, 1));
    OK(wc_report_set_measured_load(report, 0.25f));
    GIVES(float, 0.25f, wc_report_load, report);
    OK(wc_controller_free(controller));
}

static void check_balancing(void) {
    wc_forecast cells[2];
    char text[TEXT];
    size_t count;
    start();
    send_reports();
    wc_decision decision = decide();
    EXPECT(decision.grows == WC_SIDE_UPPER && decision.objective == WC_OBJECTIVE_LOAD);
    EXPECT(decision.old_position == 500 && decision.new_position < 310 && decision.causes_offload);
    OK(wc_plan_cells(plan, cells, sizeof *cells, 2, &count));
    EXPECT(cells[0].load == 1 && cells[0].predicted_load < 1 && cells[0].shed_load > 0);
    EXPECT(cells[1].cell == 1 && cells[1].rect.min_x == decision.new_position);
    OK(wc_plan_text(plan, text, TEXT, &count));
    EXPECT(count > 1 && count == strlen(text) + 1);

    run_rounds(10);
    EXPECT(owners[7] == 0 && owners[8] == 1);
    wc_advice advice;
    OK(wc_plan_advice(plan, &advice, sizeof advice));
    EXPECT(advice.kind == WC_ADVICE_KIND_ADD_CELLS && advice.cell_count >= 1);

    OK(wc_controller_add_cell(controller, 2));
    run_rounds(10);
    EXPECT(cell_count() == 3);
    OK(wc_controller_retire_cell(controller, 0));
    OK(wc_controller_cancel_retirement(controller, 0));
    OK(wc_controller_retire_cell(controller, 2));
    GIVES(wc_bool, 0, wc_map_is_retiring, map, 0);
    GIVES(wc_bool, 1, wc_map_is_retiring, map, 2);
    run_rounds(20);
    EXPECT(cell_count() == 2);
    OK(wc_controller_remove_cell(controller, 0));
    GIVES(wc_cell_id, 1, wc_map_cell_at, map, 0, 0);
    OK(wc_controller_free(controller));
}

static void check_in_a_world(void) {
    wc_world *world;
    wc_tick_output *output;
    start();
    DEFAULTS(wc_config, settings);
    settings.space = 4;
    settings.partition = controller;
    OK(wc_world_new(&settings, &world));
    OK(wc_controller_free(controller));
    OK(wc_world_controller(world, &controller));
    OK(wc_controller_map(controller, &map));
    OK(wc_tick_output_new(&output));

    wc_entity_id last = 0;
    for (int i = 0; i < ENTITIES; i++) {
        last = spawn(world, (uint64_t)i, xs[i], ys[i]);
        OK(wc_world_set_load(world, last, 0.03125f));
    }
    GIVES(wc_cell_id, 0, wc_world_cell_of, world, last);
    OK(wc_world_tick(world, 0, output));
    GIVES(wc_cell_id, 1, wc_world_cell_of, world, last);
    float west, east;
    OK(wc_controller_load(controller, 0, &west));
    OK(wc_controller_load(controller, 1, &east));
    EXPECT(west + east > 0.49f && west + east < 0.51f);
    EXPECT(only_split().position < 310);

    const wc_plan *applied;
    wc_offload moves[ENTITIES];
    size_t count;
    OK(wc_tick_output_plan(output, &applied));
    GIVES(wc_bool, 1, wc_plan_moves_splits, applied);
    OK(wc_tick_output_offloads(output, moves, sizeof *moves, ENTITIES, &count));
    EXPECT(count > 0 && moves[0].from == 0 && moves[0].to == 1);
    GIVES(uint64_t, moves[0].key, wc_world_key, world, moves[0].entity);
    OK(wc_tick_output_free(output));
    OK(wc_world_free(world));
}

void check_partition(void) {
    DEFAULTS(wc_elastic, elastic);
    elastic.add_above = 0.4f;
    elastic.retire_below = 0.1f;
    elastic.patience_rounds = 2;
    OK(wc_partition_config_init(&config, sizeof config));
    config.ghost_distance = 50;
    config.chunk_size = 50;
    config.elastic = &elastic;
    OK(wc_columns_init(&columns, sizeof columns));
    columns.count = ENTITIES;
    columns.xs = xs;
    columns.ys = ys;
    columns.loads = loads;
    columns.owners = owners;
    OK(wc_scanner_new(&config, &scanner));
    OK(wc_report_new(&report));
    OK(wc_plan_new(&plan));

    check_map();
    check_constraints();
    check_balancing();
    check_in_a_world();

    config.elastic = NULL;
    OK(wc_plan_free(plan));
    OK(wc_report_free(report));
    OK(wc_scanner_free(scanner));
}
