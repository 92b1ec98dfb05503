#include "recording/folder_faults.h"

#include "base/text.h"
#include "kernspan_run.h"

#include <errno.h>
#include <sys/inotify.h>
#include <unistd.h>

int folder_watch_removals(const char *path)
{
    int watch = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (watch >= 0)
        inotify_add_watch(watch, path, IN_DELETE | IN_MOVED_FROM);
    return watch;
}

size_t folder_count_removals(int watch)
{
    _Alignas(struct inotify_event) char events[4096];
    size_t count = 0;
    for (ssize_t bytes; watch >= 0 && (bytes = read(watch, events, sizeof events)) > 0;)
        for (const char *at = events; at < events + bytes;) {
            const struct inotify_event *event = (const void *)at;
            count += event->len && text_has_suffix(event->name, strlen(event->name), KSPAN_SUFFIX);
            at += sizeof *event + event->len;
        }
    return count;
}

int folder_write_error(const Claim *claim)
{
    static const char page[KSPAN_PAGE];
    ssize_t written = 0;
    for (size_t done = 0; written >= 0 && done < sizeof page; done += written)
        written = pwrite(claim->descriptor, page, sizeof page - done, (off_t)done);
    return written < 0 ? errno : 0;
}
