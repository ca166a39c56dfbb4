// Running a space: autosave, reshaping, and answers that follow a handoff.

#include "compat.h"

static void complete_all(wc_streamer *streamer, const wc_streaming_output *output) {
    wc_chunk_request requests[ROOM];
    size_t count;
    OK(wc_streaming_output_requests(output, requests, sizeof *requests, ROOM, &count));
    for (size_t i = 0; i < count; i++) {
        OK(wc_streamer_complete(streamer, requests[i].ticket, WC_OUTCOME_DONE));
    }
}

// Serves the ticks from `first` to before `end`, and says how many chunks are then dirty.
static size_t dirty_after(wc_streamer *streamer, wc_streaming_output *output, uint64_t first,
                          uint64_t end) {
    wc_streaming_stats stats;
    for (uint64_t tick = first; tick < end; tick++) {
        OK(wc_streamer_tick(streamer, tick * TICK_NS, output));
        complete_all(streamer, output);
    }
    OK(wc_streamer_stats(streamer, &stats, sizeof stats));
    EXPECT(stats.unload_backlog == 0 && stats.save_backlog == 0);
    return stats.dirty;
}

static void check_saving(void) {
    wc_streamer *streamer;
    wc_streaming_output *output;
    wc_anchor_id id;
    DEFAULTS(wc_anchor, anchor);
    DEFAULTS(wc_streaming_config, config);
    EXPECT(config.unloads_per_tick == WC_AUTOMATIC_RATE);
    config.load_radius = 0;
    config.has_autosave_ns = 1;
    config.autosave_ns = 10 * TICK_NS;
    config.saves_per_tick = 4;
    OK(wc_streamer_new(&config, &streamer));
    OK(wc_streaming_output_new(&output));
    OK(wc_streamer_add_anchor(streamer, &anchor, &id));
    EXPECT(dirty_after(streamer, output, 0, 2) == 0);
    OK(wc_streamer_mark_dirty(streamer, (wc_chunk){0, 0}));
    EXPECT(dirty_after(streamer, output, 2, 10) == 1);
    EXPECT(dirty_after(streamer, output, 10, 20) == 0);
    OK(wc_streamer_mark_dirty(streamer, (wc_chunk){0, 0}));
    OK(wc_streamer_save_all(streamer, output));
    complete_all(streamer, output);
    EXPECT(dirty_after(streamer, output, 20, 20) == 0);
    OK(wc_streaming_output_free(output));
    OK(wc_streamer_free(streamer));
}

// A crowd stands on a road that the first split runs along.
static void check_reshaping(void) {
    wc_map *map;
    wc_controller *controller;
    wc_world *world;
    wc_tick_output *output;
    DEFAULTS(wc_reshaping, reshaping);
    DEFAULTS(wc_partition_config, partition);
    DEFAULTS(wc_streaming_config, streaming);
    DEFAULTS(wc_config, config);
    reshaping.patience_rounds = 3;
    partition.ghost_distance = 20;
    partition.reshaping = &reshaping;
    OK(wc_map_new(0, (wc_rect){0, 0, 1000, 1000}, 2, &map));
    OK(wc_controller_new(map, &partition, &controller));
    config.partition = controller;
    OK(wc_world_new(&config, &world));
    OK(wc_tick_output_new(&output));
    for (unsigned i = 0; i < 1000; i++) {
        OK(wc_world_set_load(world, spawn(world, i, (float)(495 + i % 10), (float)i), 0.001f));
    }
    int waits = 0, reshapes = 0;
    for (uint64_t tick = 0; tick < 30; tick++) {
        const wc_plan *plan;
        wc_reshape reshape;
        OK(wc_world_tick(world, tick * TICK_NS, output));
        if (SOME(wc_tick_output_plan(output, &plan)) &&
            SOME(wc_plan_reshape(plan, &reshape, sizeof reshape))) {
            EXPECT(reshape.cells == 2 && reshape.ghosts_after < reshape.ghosts_before);
            waits += reshape.held_by == WC_CONSTRAINT_PATIENCE;
            reshapes += reshape.held_by == WC_CONSTRAINT_NONE;
        }
    }
    EXPECT(waits > 0 && reshapes == 1);
    OK(wc_world_free(world));

    wc_anchor_id id;
    DEFAULTS(wc_anchor, anchor);
    config.partition = NULL;
    config.streaming = &streaming;
    OK(wc_world_new(&config, &world));
    wc_entity_id entity = spawn(world, 1, 0, 0);
    NONE(wc_world_anchor_of(world, entity, &id));
    OK(wc_world_add_anchor(world, entity, &anchor, &id));
    GIVES(wc_anchor_id, id, wc_world_anchor_of, world, entity);
    OK(wc_world_free(world));
    OK(wc_tick_output_free(output));
    OK(wc_controller_free(controller));
    OK(wc_map_free(map));
}

// Runs ticks of both cells, and keeps the latest packet of either.
static void run(two_cells *space, int ticks, wc_packet *packet) {
    for (int turn = 0; turn < 2 * ticks; turn++) {
        wc_cell *cell = space->cells[turn % 2];
        wc_tick_output *output = space->outputs[turn % 2];
        wc_offload offload;
        size_t count;
        if (turn % 2 == 0) {
            advance_space(space);
        }
        OK(wc_cell_begin_tick(cell, space->now_ns, output));
        while (SOME(wc_cell_poll_offload(cell, &offload, sizeof offload))) {
            OK(wc_cell_hand_off(cell, offload.entity));
        }
        OK(wc_cell_finish_tick(cell, output));
        OK(wc_tick_output_packets(output, packet, sizeof *packet, 1, &count));
    }
}

// The client goes on answering to the cell that its player has left.
static void check_forwarded_answers(int uses_window) {
    wc_packet packet;
    wc_witness_id witness;
    wc_entity_id player, tree;
    wc_explanation pair;
    DEFAULTS(wc_partition_config, partition);
    DEFAULTS(wc_handoff_config, config);
    DEFAULTS(wc_witness, settings);
    partition.ghost_distance = 60;
    config.partition = &partition;
    config.checkpoint_every_ns = 0;
    config.max_handoffs_per_tick = 1;
    config.protocol_version = 2;
    two_cells space = open_space(&config);
    wc_world *west = space.worlds[0], *east = space.worlds[1];
    run(&space, 8, &packet);
    settings.entity = spawn(west, 1, 95, 0);
    settings.radius = 40;
    settings.delivery = WC_DELIVERY_ACKNOWLEDGED;
    OK(wc_world_add_witness(west, &settings, &witness));
    OK(wc_world_set_position(west, settings.entity, 150, 0));
    run(&space, 5, &packet);
    tree = spawn(east, 2, 160, 0);
    run(&space, 1, &packet);
    uint64_t first = packet.number;
    OK(wc_cell_report_lost(space.cells[0], 1, first));
    run(&space, 4, &packet);
    EXPECT(packet.number == first + 1 && packet.enters == 1);
    OK(uses_window ? wc_cell_acknowledge_window(space.cells[0], 1, packet.number, 0)
                   : wc_cell_acknowledge(space.cells[0], 1, packet.number));
    run(&space, 4, &packet);
    OK(wc_world_entity_by_key(east, 1, &player));
    OK(wc_world_witness_of(east, player, &witness));
    OK(wc_world_explain(east, witness, tree, &pair, sizeof pair));
    EXPECT(pair.confirmed);
    wc_handoff_stats stats;
    OK(wc_cell_stats(space.cells[0], &stats, sizeof stats));
    EXPECT(stats.handoffs_sent == 1 && stats.game_events_dropped == 0);
    close_space(&space);
}

void check_operation(void) {
    check_saving();
    check_reshaping();
    check_forwarded_answers(0);
    check_forwarded_answers(1);
}
