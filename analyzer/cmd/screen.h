/* The terminal of `watch`: it redraws a page in place, and waits for a key, a signal or the next update. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <termios.h>

typedef struct {
    bool draws;      /* Standard output is a terminal that can move its cursor. */
    bool reads_keys; /* `before` then has the terminal's settings to restore. */
    struct termios before;
    int signals; /* a signalfd */
} Screen;

typedef enum {
    SCREEN_TIME_IS_UP,
    SCREEN_RESIZED,
    SCREEN_QUIT
} ScreenEvent;

/* From here on, SIGINT, SIGTERM and SIGHUP only make screen_wait() return SCREEN_QUIT. */
Screen screen_open(void);
void screen_close(Screen *screen);

/* Leaves out the lines that do not fit. */
void screen_draw(const char *page);

/* `until_ns` is on the monotonic clock. */
ScreenEvent screen_wait(Screen *screen, int64_t until_ns);
