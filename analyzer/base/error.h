/* An error message, passed up to the command that prints it. It is one line that names the file, the place
 * and the cause. */
#pragma once

#include <stdbool.h>

typedef struct {
    char text[1024];
} Error;

/* All of these return false, so that a function can end with `return error_set(...)`. */
__attribute__((format(printf, 2, 3))) bool error_set(Error *error, const char *format, ...);

/* Sets the message "WHAT takes a, b or c, not 'GIVEN'". */
bool error_set_choices(Error *error, const char *what, const char *const choices[], int count,
                       const char *given);

/* Puts a context, such as a file's name, and ": " before the message. */
__attribute__((format(printf, 2, 3))) bool error_prefix(Error *error, const char *format, ...);
