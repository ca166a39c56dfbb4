// Chunks of side 10, from a streamer alone and from one in a world.

#include "compat.h"

static wc_streamer *streamer;
static wc_streaming_output *output;
static wc_chunk_request requests[ROOM];
static wc_chunk_event events[ROOM];
static size_t request_count, event_count;
static const wc_chunk HOME = {0, 0};

static wc_streaming_config settings(void) {
    DEFAULTS(wc_streaming_config, config);
    config.chunk_size = 10;
    config.load_radius = config.unload_radius = 1;
    config.loads_per_tick = config.unloads_per_tick = 64;
    config.unload_delay_ns = config.retry_delay_ns = TICK_NS;
    return config;
}

static void tick(void) {
    static uint64_t now_ns;
    OK(wc_streamer_tick(streamer, now_ns += TICK_NS, output));
    OK(wc_streaming_output_requests(output, requests, sizeof *requests, ROOM, &request_count));
    OK(wc_streaming_output_events(output, events, sizeof *events, ROOM, &event_count));
}

// Does all that is asked for a while, and gives the number of saves.
static int settle(void) {
    int saves = 0;
    for (int round = 0; round < 10; round++) {
        tick();
        for (size_t i = 0; i < request_count; i++) {
            saves += requests[i].kind == WC_REQUEST_KIND_SAVE;
            OK(wc_streamer_complete(streamer, requests[i].ticket, WC_OUTCOME_DONE));
        }
    }
    return saves;
}

static size_t loaded_chunks(void) {
    wc_streaming_stats stats;
    wc_chunk_entry chunks[ROOM];
    size_t count;
    OK(wc_streamer_stats(streamer, &stats, sizeof stats));
    OK(wc_streamer_chunks(streamer, chunks, sizeof *chunks, ROOM, &count));
    EXPECT(count == stats.loaded && stats.loading == 0 && stats.queued == 0);
    EXPECT(count == 0 || chunks[count - 1].state == WC_CHUNK_STATE_LOADED);
    return count;
}

static void check_anchors(void) {
    wc_anchor_id id;
    DEFAULTS(wc_anchor, anchor);
    anchor.x = anchor.y = 5;
    OK(wc_streamer_add_anchor(streamer, &anchor, &id));
    OK(wc_streamer_set_anchor_prefetch(streamer, id, 0));
    tick();
    EXPECT(request_count == 9 && requests[0].kind == WC_REQUEST_KIND_LOAD);
    EXPECT(requests[0].band == WC_BAND_IMMEDIATE && requests[8].band == WC_BAND_HIGH);
    EXPECT(requests[0].chunk.x == 0 && requests[0].chunk.y == 0);
    GIVES(wc_chunk_state, WC_CHUNK_STATE_LOADING, wc_streamer_state, streamer, HOME);

    OK(wc_streamer_complete(streamer, requests[0].ticket, WC_OUTCOME_FAILED));
    NONE(wc_streamer_complete(streamer, requests[0].ticket, WC_OUTCOME_DONE));
    for (size_t i = 1; i < request_count; i++) {
        OK(wc_streamer_complete(streamer, requests[i].ticket, WC_OUTCOME_DONE));
    }
    GIVES(wc_chunk_state, WC_CHUNK_STATE_FAILED, wc_streamer_state, streamer, HOME);
    tick();
    EXPECT(event_count == 9 && events[8].kind == WC_CHUNK_EVENT_KIND_LOADED);
    EXPECT(events[0].kind == WC_CHUNK_EVENT_KIND_FAILED);
    EXPECT(events[0].request == WC_REQUEST_KIND_LOAD);
    if (request_count > 0) {
        OK(wc_streamer_complete(streamer, requests[0].ticket, WC_OUTCOME_DONE));
    }
    EXPECT(settle() == 0 && loaded_chunks() == 9);
    GIVES(wc_band, WC_BAND_NONE, wc_streamer_band, streamer, HOME);

    wc_holder holder;
    size_t count;
    OK(wc_streamer_holders(streamer, HOME, &holder, sizeof holder, 1, &count));
    EXPECT(count == 1 && holder.anchor == id && holder.region == 0);

    OK(wc_streamer_mark_dirty(streamer, HOME));
    GIVES(wc_bool, 1, wc_streamer_is_dirty, streamer, HOME);
    OK(wc_streamer_move_anchor(streamer, id, 105, 5));
    EXPECT(settle() == 1 && loaded_chunks() == 9);
    GIVES(wc_chunk_state, WC_CHUNK_STATE_ABSENT, wc_streamer_state, streamer, HOME);

    OK(wc_streamer_teleport_anchor(streamer, id, -95, 5));
    OK(wc_streamer_set_anchor_weight(streamer, id, 2));
    EXPECT(settle() == 0 && loaded_chunks() == 25);
    GIVES(wc_bool, 1, wc_streamer_is_loaded, streamer, ((wc_chunk){-12, 2}));
    OK(wc_streamer_move_anchors(streamer, &id, &anchor.x, &anchor.y, 1));
    EXPECT(settle() == 0);
    GIVES(wc_bool, 1, wc_streamer_is_loaded, streamer, HOME);
    OK(wc_streamer_remove_anchor(streamer, id));
    EXPECT(settle() == 0 && loaded_chunks() == 0);
}

static void check_regions(void) {
    const wc_rect space = {0, 0, 100, 20}, cell = {0, 0, 20, 20}, held = {0, 0, 40, 20};
    wc_region_id id;
    wc_coverage coverage;
    OK(wc_streamer_add_region(streamer, cell, &id));
    EXPECT(settle() == 0 && loaded_chunks() == 4);
    OK(wc_streamer_coverage(streamer, cell, 10, held, space, &coverage, sizeof coverage));
    EXPECT(coverage.unloaded_area == 200);

    OK(wc_streamer_set_region(streamer, id, held));
    EXPECT(settle() == 0 && loaded_chunks() == 8);
    OK(wc_streamer_coverage(streamer, cell, 10, held, space, &coverage, sizeof coverage));
    EXPECT(coverage.unloaded_area == 0 && is_rect(coverage.loaded, 0, 0, 40, 20));
    OK(wc_streamer_remove_region(streamer, id));
    EXPECT(settle() == 0 && loaded_chunks() == 0);

    wc_chunk chunk;
    wc_rect rect;
    OK(wc_streamer_chunk_at(streamer, -1, 25, &chunk));
    OK(wc_streamer_chunk_rect(streamer, chunk, &rect));
    EXPECT(chunk.x == -1 && chunk.y == 2 && is_rect(rect, -10, 20, 0, 30));
}

static void check_in_a_world(void) {
    wc_streaming_config streaming = settings();
    wc_world *world;
    wc_inbox *inbox;
    wc_tick_output *results;
    wc_anchor_id id;
    DEFAULTS(wc_config, config);
    DEFAULTS(wc_anchor, anchor);
    config.streaming = &streaming;
    OK(wc_world_new(&config, &world));
    OK(wc_world_streamer(world, &streamer));
    OK(wc_world_inbox(world, &inbox));
    OK(wc_tick_output_new(&results));
    OK(wc_world_add_anchor(world, spawn(world, 1, 35, -5), &anchor, &id));

    OK(wc_world_tick(world, 0, results));
    OK(wc_tick_output_chunk_requests(results, requests, sizeof *requests, ROOM, &request_count));
    EXPECT(request_count == 9 && requests[0].chunk.x == 3 && requests[0].chunk.y == -1);
    OK(wc_inbox_complete_chunk(inbox, requests[0].ticket, WC_OUTCOME_DONE));
    OK(wc_world_tick(world, TICK_NS, results));
    OK(wc_tick_output_chunk_events(results, events, sizeof *events, ROOM, &event_count));
    EXPECT(event_count == 1 && events[0].kind == WC_CHUNK_EVENT_KIND_LOADED);
    GIVES(wc_bool, 1, wc_streamer_is_loaded, streamer, events[0].chunk);

    EXPECT(wc_streamer_free(streamer) == WC_ERROR_STALE_HANDLE);
    OK(wc_world_free(world));
    EXPECT(wc_streamer_mark_dirty(streamer, HOME) == WC_ERROR_STALE_HANDLE);
    OK(wc_inbox_free(inbox));
    OK(wc_tick_output_free(results));
}

void check_streaming(void) {
    wc_streaming_config config = settings();
    OK(wc_streamer_new(&config, &streamer));
    OK(wc_streaming_output_new(&output));
    check_anchors();
    check_regions();
    OK(wc_streaming_output_free(output));
    OK(wc_streamer_free(streamer));
    check_in_a_world();
}
