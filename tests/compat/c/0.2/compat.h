// A program for what worldcell 0.2 added. Every later release must pass it unedited, built with the
// header in include/ and with its own. It checks only what the header and the manual promise.

#ifndef COMPAT_H
#define COMPAT_H

#include <string.h>
#include <worldcell.h>

#define EXPECT(condition) expect(!!(condition), #condition, __FILE__, __LINE__)
#define OK(call) EXPECT((call) == WC_OK)
#define NONE(call) EXPECT((call) == WC_NONE)
// Whether a call that may have nothing to give gave something.
#define SOME(call) is_some((call), #call, __FILE__, __LINE__)
#define DEFAULTS(type, name)                                                                       \
    type name;                                                                                     \
    OK(type##_init(&name, sizeof name))
// Checks the result that a function writes through its last argument.
#define GIVES(type, expected, function, ...)                                                       \
    do {                                                                                           \
        type result;                                                                               \
        OK(function(__VA_ARGS__, &result));                                                        \
        EXPECT(result == (expected));                                                              \
    } while (0)
#define AT(x, y, z) ((wc_vec3){x, y, z})

enum { ROOM = 64 };
static const uint64_t TICK_NS = 50000000;

void expect(int holds, const char *text, const char *file, int line);
int is_some(wc_status status, const char *text, const char *file, int line);
wc_entity_id spawn(wc_world *world, uint64_t key, float x, float y);

// Two cells that meet at x = 100, and their coordinator.
typedef struct {
    wc_coordinator *coordinator;
    wc_cell *cells[2];
    wc_world *worlds[2];
    wc_tick_output *outputs[2];
    uint64_t now_ns;
} two_cells;

two_cells open_space(const wc_handoff_config *config);
// Moves the time on by a tick, and carries every message.
void advance_space(two_cells *space);
void close_space(two_cells *space);

void check_sight(void);
void check_sending(void);
void check_operation(void);
void check_replication(void);

#endif
