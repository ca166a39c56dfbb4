// What the test programs share.

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <worldcell.h>

#define EXPECT(condition) expect((condition), #condition, __LINE__)
// Exits on an error, and tells WC_OK from WC_NONE.
#define CHECK(call) check((call), #call, __LINE__)
#define DEFAULTS(type, name)                                                                       \
    type name;                                                                                     \
    CHECK(type##_init(&name, sizeof name))

static inline void expect(int holds, const char *text, int line) {
    if (!holds) {
        fprintf(stderr, "line %d: %s\nlast error: %s\n", line, text, wc_last_error());
        exit(EXIT_FAILURE);
    }
}

static inline int check(wc_status status, const char *text, int line) {
    expect(status >= 0, text, line);
    return status == WC_OK;
}

// A world of this many entities in a row, one unit apart, each with a witness.
static inline wc_world *crowded_world(size_t count, wc_entity_id *ids) {
    wc_world *world;
    DEFAULTS(wc_config, config);
    DEFAULTS(wc_entity, entity);
    DEFAULTS(wc_witness, witness);
    CHECK(wc_world_new(&config, &world));
    for (size_t i = 0; i < count; i++) {
        wc_witness_id id;
        entity.x = (float)i;
        CHECK(wc_world_spawn(world, &entity, &ids[i]));
        witness.entity = ids[i];
        CHECK(wc_world_add_witness(world, &witness, &id));
    }
    return world;
}
