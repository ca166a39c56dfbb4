// Preloaded, it makes SIGSTOP look like a suspend of a Linux machine: CLOCK_MONOTONIC stands still.

#include <stdatomic.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define SECOND 1000000000LL

static atomic_flag is_locked = ATOMIC_FLAG_INIT;
static long long last, hidden;

int clock_gettime(clockid_t clock, struct timespec *time) {
    if (clock != CLOCK_MONOTONIC) {
        return (int)syscall(SYS_clock_gettime, clock, time);
    }
    while (atomic_flag_test_and_set(&is_locked)) {
        syscall(SYS_sched_yield);
    }
    syscall(SYS_clock_gettime, clock, time);
    long long now = time->tv_sec * SECOND + time->tv_nsec;
    if (last != 0 && now - last > 3 * SECOND) {
        hidden += now - last;
        fputs("a suspend was hidden\n", stderr);
    }
    last = now;
    *time = (struct timespec){(now - hidden) / SECOND, (now - hidden) % SECOND};
    atomic_flag_clear(&is_locked);
    return 0;
}
