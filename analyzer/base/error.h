/* An error on its way up to the command that prints it: one line, with the file, the place and the cause. */
#pragma once

#include <stdbool.h>

typedef struct {
    char text[1024];
} Error;

/* Both return false, so that a function can end with `return error_set(...)`. */
__attribute__((format(printf, 2, 3))) bool error_set(Error *error, const char *format, ...);

/* "WHAT takes a, b or c, not 'GIVEN'" */
bool error_set_choices(Error *error, const char *what, const char *const choices[], int count,
                       const char *given);

/* Puts "CONTEXT: " before the text. */
__attribute__((format(printf, 2, 3))) bool error_prefix(Error *error, const char *format, ...);
