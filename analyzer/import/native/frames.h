/* Which frames of a stack are the program's own functions, and what to call them. */
#pragma once

#include "import/native/reader.h"

enum {
    MOST_OWN_FRAMES = 16
};

typedef struct {
    NameId function; /* or "module+0xoffset" */
    NameId source;   /* "file:line" of the call that it is making, or NO_NAME */
    uint32_t detail; /* one that has only the source, or NONE */
    uint32_t site;   /* the same for the same call instruction */
} OwnFrame;

typedef struct {
    uint32_t first, count; /* in OwnFrames.frames, outermost first; `first` is NONE until they are chosen */
} OwnStack;

/* Empty when zeroed. */
typedef struct {
    ARRAY(OwnFrame) frames;
    ARRAY(OwnStack) stacks; /* by the file's ids */
    IdMap unresolved;       /* binaries that have been reported */
} OwnFrames;

/* Works out what own_frames_of() has not met before. */
OwnStack own_frames_choose(OwnFrames *own, Reader *reader, uint32_t stack, NameId call, NameId kernel);

/* The frames of the stack with this id, which leads to this call of this kernel (or NO_NAME). */
static inline OwnStack own_frames_of(OwnFrames *own, Reader *reader, uint32_t stack, NameId call,
                                     NameId kernel)
{
    if (stack < own->stacks.count && own->stacks.items[stack].first != NONE)
        return own->stacks.items[stack];
    return own_frames_choose(own, reader, stack, call, kernel);
}

void own_frames_free(OwnFrames *own);
