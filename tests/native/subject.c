/* Does what its arguments say, in order, with no CUDA: the tests of `record` are about processes and files.
 */
#include "kernspan.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void mark(const char *name)
{
    kernspan_range_begin(name);
    kernspan_end();
}

static void say(const char *word)
{
    puts(word);
    fflush(stdout);
}

static void make_many(long count)
{
    for (long i = 0; i < count; i++)
        mark("many");
}

static void take_steps(long count)
{
    for (long i = 0; i < count; i++) {
        kernspan_step_begin(i);
        kernspan_end();
    }
}

/* Each line of the input becomes a range, and is then echoed. */
static void serve(void)
{
    for (char line[64]; fgets(line, sizeof line, stdin);) {
        line[strcspn(line, "\n")] = '\0';
        mark(line);
        say(line);
    }
}

/* Real-time signals queue, so none that arrives twice is missed. The next one up ends the count. */
static void count_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGRTMIN);
    sigaddset(&signals, SIGRTMIN + 1);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    say("ready");
    int count = 0;
    while (sigwaitinfo(&signals, NULL) == SIGRTMIN)
        count++;
    printf("%d\n", count);
}

/* As a data loader's worker is, the child is killed in the middle of its work. */
static void use_helper(void)
{
    int started[2];
    char byte = 0;
    pid_t child = pipe(started) == 0 ? fork() : -1;
    if (child == 0) {
        kernspan_range_begin("helper");
        if (write(started[1], &byte, 1) == 1)
            pause();
        _exit(EXIT_FAILURE);
    }
    if (child < 0 || read(started[0], &byte, 1) != 1)
        abort();
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        const char *word = argv[i];
        long number = strchr(word, '=') ? strtol(strchr(word, '=') + 1, NULL, 10) : 0;
        if (strstr(word, "exit=") == word)
            return (int)number;
        if (strstr(word, "signal=") == word)
            raise((int)number);
        else if (strstr(word, "many=") == word)
            make_many(number);
        else if (strstr(word, "steps=") == word)
            take_steps(number);
        else if (strcmp(word, "serve") == 0)
            serve();
        else if (strcmp(word, "count-signals") == 0)
            count_signals();
        else if (strcmp(word, "helper") == 0)
            use_helper();
        else
            mark(word);
    }
    return 0;
}
