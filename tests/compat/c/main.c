// The conventions that all functions share.

#include "compat.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static unsigned checks;

void expect(int holds, const char *text, const char *file, int line) {
    checks++;
    if (!holds) {
        fprintf(stderr, "%s:%d: %s\nlast error: %s\n", file, line, text, wc_last_error());
        exit(EXIT_FAILURE);
    }
}

int is_some(wc_status status, const char *text, const char *file, int line) {
    expect(status == WC_OK || status == WC_NONE, text, file, line);
    return status == WC_OK;
}

int is_rect(wc_rect rect, float min_x, float min_y, float max_x, float max_y) {
    return rect.min_x == min_x && rect.min_y == min_y && rect.max_x == max_x && rect.max_y == max_y;
}

wc_entity_id spawn(wc_world *world, uint64_t key, float x, float y) {
    wc_entity_id id;
    DEFAULTS(wc_entity, entity);
    entity.has_key = 1;
    entity.key = key;
    entity.x = x;
    entity.y = y;
    entity.load = 0.0625f;
    OK(wc_world_spawn(world, &entity, &id));
    return id;
}

static void check_version(void) {
    char text[32];
    unsigned version = wc_version();
    EXPECT(version >= WC_VERSION);
    snprintf(text, sizeof text, "%u.%u.%u", version / 1000000, version / 1000 % 1000,
             version % 1000);
    EXPECT(strncmp(wc_version_string(), text, strlen(text)) == 0);
}

static void check_errors(void) {
    wc_world *world;
    wc_streamer *streamer;
    wc_tick_output *output;
    wc_entity_id id;
    size_t count;
    DEFAULTS(wc_config, config);
    DEFAULTS(wc_entity, entity);
    EXPECT(config.size == sizeof config && wc_last_error()[0] == 0);

    EXPECT(wc_world_new(NULL, &world) == WC_ERROR_BAD_POINTER && world == NULL);
    EXPECT(wc_last_error()[0] != 0);
    EXPECT(wc_config_init(&config, 3) == WC_ERROR_STRUCT_SIZE);
    config.simd = 1000;
    EXPECT(wc_world_new(&config, &world) == WC_ERROR_INVALID_VALUE);
    config.simd = WC_SIMD_PORTABLE;
    config.inbox_commands = SIZE_MAX;
    EXPECT(wc_world_new(&config, &world) == WC_ERROR_LIMIT_EXCEEDED);
    config.inbox_commands = 8;
    OK(wc_world_new(&config, &world));
    OK(wc_tick_output_new(&output));

    wc_entity_id ids[2] = {spawn(world, 1, 0, 0), spawn(world, 2, 0, 0)};
    entity.has_key = 1;
    entity.key = 1;
    EXPECT(wc_world_spawn(world, &entity, &id) == WC_ERROR_DUPLICATE);
    EXPECT(wc_world_set_curve(world, ids[0], 9) == WC_ERROR_UNKNOWN);
    EXPECT(wc_world_streamer(world, &streamer) == WC_ERROR_CONFLICT);
    EXPECT(wc_world_entities(world, NULL, 0, &count) == WC_ERROR_CAPACITY && count == 2);
    EXPECT(wc_world_entities(world, &id, 1, &count) == WC_ERROR_CAPACITY && count == 2);

    float xs[] = {5, NAN}, ys[] = {5, 5}, x, y;
    EXPECT(wc_world_set_positions(world, ids, xs, ys, 2) == WC_ERROR_INVALID_VALUE);
    OK(wc_world_position(world, ids[0], &x, &y));
    EXPECT(x == 0 && y == 0);
    OK(wc_world_set_positions(world, NULL, NULL, NULL, 0));

    OK(wc_world_tick(world, 2, output));
    EXPECT(wc_world_tick(world, 1, output) == WC_ERROR_TIME_WENT_BACKWARDS);
    OK(wc_world_despawn(world, ids[0]));
    EXPECT(wc_world_despawn(world, ids[0]) == WC_ERROR_STALE_HANDLE);

    wc_inbox *inbox;
    OK(wc_world_inbox(world, &inbox));
    for (size_t i = 0; i < config.inbox_commands; i++) {
        OK(wc_inbox_mark_changed(inbox, ids[1]));
    }
    EXPECT(wc_inbox_mark_changed(inbox, ids[1]) == WC_ERROR_INBOX_FULL);

    OK(wc_world_free(world));
    OK(wc_inbox_free(inbox));
    EXPECT(wc_world_tick(world, 3, output) == WC_ERROR_STALE_HANDLE);
    EXPECT(wc_world_free(world) == WC_ERROR_STALE_HANDLE);
    OK(wc_world_free(NULL));
    OK(wc_tick_output_free(output));
}

int main(void) {
    check_version();
    check_errors();
    check_interest();
    check_streaming();
    check_partition();
    check_handoff();
    printf("%u checks passed\n", checks);
    return EXIT_SUCCESS;
}
