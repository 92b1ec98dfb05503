#include "cmd/screen.h"

#include "base/clock.h"
#include "base/text.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#define HOME "\033[H"
#define CLEAR_LINE "\033[2K"
#define CLEAR_BELOW "\033[J"
#define WRAP_OFF "\033[?7l"
#define WRAP_ON "\033[?7h"

/* A job in the background would be stopped if it touched the terminal's settings or its input. */
static bool owns_terminal(void)
{
    return tcgetpgrp(STDIN_FILENO) == getpgrp();
}

Screen screen_open(void)
{
    static const int awaited[] = {SIGINT, SIGTERM, SIGHUP, SIGWINCH, SIGCONT};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < sizeof awaited / sizeof *awaited; i++) {
        struct sigaction action;
        if (sigaction(awaited[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&signals, awaited[i]);
    }
    Screen screen = {.draws = isatty(STDOUT_FILENO) && !text_equal(getenv("TERM") ?: "dumb", "dumb"),
                     .signals = signalfd(-1, &signals, SFD_CLOEXEC)};
    if (screen.signals >= 0)
        sigprocmask(SIG_BLOCK, &signals, NULL);
    screen.reads_keys = screen.draws && owns_terminal() && tcgetattr(STDIN_FILENO, &screen.before) == 0;
    return screen;
}

void screen_close(Screen *screen)
{
    if (screen->reads_keys && owns_terminal())
        tcsetattr(STDIN_FILENO, TCSAFLUSH, &screen->before);
    if (screen->signals >= 0)
        close(screen->signals);
}

void screen_draw(const char *page)
{
    struct winsize size;
    int rows = ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 1 ? size.ws_row : INT16_MAX;
    fputs(HOME WRAP_OFF, stdout);
    for (int row = 1; *page && row < rows; row++) {
        int length = (int)strcspn(page, "\n");
        printf(CLEAR_LINE "%.*s\n", length, page);
        page += length + (page[length] != '\0');
    }
    fputs(CLEAR_BELOW WRAP_ON, stdout);
    fflush(stdout);
}

/* A shell resets the settings when the job is stopped, so they are set at each wait. */
static bool listen_to_keys(const Screen *screen)
{
    struct termios single_keys = screen->before;
    single_keys.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    single_keys.c_cc[VMIN] = 1;
    return screen->reads_keys && owns_terminal() && tcsetattr(STDIN_FILENO, TCSANOW, &single_keys) == 0;
}

ScreenEvent screen_wait(Screen *screen, int64_t until_ns)
{
    for (;;) {
        int64_t left_ns = until_ns - (int64_t)clock_now_ns(CLOCK_MONOTONIC);
        left_ns = left_ns > 0 ? left_ns : 0;
        struct pollfd awaited[] = {{screen->signals, POLLIN, 0},
                                   {listen_to_keys(screen) ? STDIN_FILENO : -1, POLLIN, 0}};
        if (ppoll(awaited, 2, &(struct timespec){left_ns / 1000000000, left_ns % 1000000000}, NULL) == 0)
            return SCREEN_TIME_IS_UP;
        struct signalfd_siginfo signal;
        char key;
        if (awaited[0].revents && read(screen->signals, &signal, sizeof signal) > 0)
            return signal.ssi_signo == SIGWINCH || signal.ssi_signo == SIGCONT ? SCREEN_RESIZED : SCREEN_QUIT;
        if (awaited[1].revents && (read(STDIN_FILENO, &key, 1) != 1 || key == 'q' || key == 'Q'))
            return SCREEN_QUIT;
    }
}
