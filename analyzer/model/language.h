/* What the traced program is written in. A finding uses this to give advice that its reader can follow. */
#pragma once

#include "model/model.h"

typedef enum {
    LANGUAGE_PYTORCH,
    LANGUAGE_CPP,     /* C or C++ that calls CUDA itself */
    LANGUAGE_UNKNOWN, /* another framework, or a trace that does not tell */
    LANGUAGE_COUNT
} Language;

/* The names under which summaries store a Language. */
extern const char *const language_names[LANGUAGE_COUNT];

Language model_language(const Model *model);
