/* A topic is a group of tables that answer one question, so that a user need not know their names. */
#pragma once

#include "analysis/view.h"

typedef enum {
    TOPIC_DEVICE,
    TOPIC_HOST,
    TOPIC_MEMORY,
    TOPIC_RANKS,
    TOPIC_COUNT
} TopicId;

typedef struct {
    const char *name;
    const char *question; /* It can follow "to see". */
    uint64_t views;
} Topic;

extern const Topic topics[TOPIC_COUNT];

/* Returns the first topic that has the view, or TOPIC_COUNT. */
TopicId topic_of(ViewId view);
