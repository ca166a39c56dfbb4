// A program written for worldcell 0.1. Every later release must pass it unedited, built with the
// header in 0.1/ and with its own. It checks only what the header and the manual promise.

#ifndef COMPAT_H
#define COMPAT_H

#include <string.h>
#include <worldcell.h>

#define EXPECT(condition) expect((condition), #condition, __FILE__, __LINE__)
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

enum { ROOM = 128, TEXT = 4096 };
static const uint64_t TICK_NS = 50000000;

void expect(int holds, const char *text, const char *file, int line);
int is_some(wc_status status, const char *text, const char *file, int line);
int is_rect(wc_rect rect, float min_x, float min_y, float max_x, float max_y);
wc_entity_id spawn(wc_world *world, uint64_t key, float x, float y);

void check_interest(void);
void check_streaming(void);
void check_partition(void);
void check_handoff(void);

#endif
