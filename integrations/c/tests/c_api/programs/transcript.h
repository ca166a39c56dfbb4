// The C half of transcript.rs: what a scripted run draws on and writes down.

#include "check.h"

enum { ROOM = 256 };

#define SAY(label, ...)                                                                            \
    say(label, (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t))
// Declares an array and its count, and fills them from a function that lists records.
#define LIST(type, name, function, object)                                                         \
    type name[ROOM];                                                                               \
    size_t name##_count;                                                                           \
    CHECK(function(object, name, sizeof(type), ROOM, &name##_count))

static size_t roll(size_t sides) {
    static uint64_t dice;
    dice = dice * 6364136223846793005u + 1442695040888963407u;
    return (size_t)(dice >> 33) % sides;
}

static void say(const char *label, const uint64_t *values, size_t count) {
    fputs(label, stdout);
    for (size_t i = 0; i < count; i++) {
        printf(" %" PRIu64, values[i]);
    }
    putchar('\n');
}

static uint32_t bits(float value) {
    uint32_t result;
    memcpy(&result, &value, sizeof result);
    return result;
}

static void say_rect(const char *label, wc_rect rect) {
    SAY(label, bits(rect.min_x), bits(rect.min_y), bits(rect.max_x), bits(rect.max_y));
}

static void say_bytes(const char *label, const uint8_t *bytes, size_t length) {
    uint64_t hash = 0;
    for (size_t i = 0; i < length; i++) {
        hash = hash * 31 + bytes[i];
    }
    SAY(label, length, hash);
}

static void say_packet(const wc_tick_output *output, size_t index, const wc_packet *packet) {
    uint64_t keys[ROOM], baselines[ROOM];
    wc_entity_id entities[ROOM];
    uint8_t details[ROOM];
    size_t count;
    DEFAULTS(wc_items, items);
    items.capacity = ROOM;
    items.keys = keys;
    items.entities = entities;
    items.details = details;
    items.baselines = baselines;
    CHECK(wc_tick_output_items(output, index, 1, &items, &count));
    SAY("packet", packet->witness, packet->witness_key, packet->number);
    SAY("holds", packet->bytes, packet->leaves, packet->enters, packet->updates);
    for (size_t i = 0; i < count; i++) {
        SAY("item", keys[i], entities[i], details[i], baselines[i]);
    }
}
