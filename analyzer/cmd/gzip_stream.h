/* A stream that compresses everything written to it with gzip. */
#pragma once

#include <stdio.h>

/* Closing the stream also closes `file`, and fails if anything could not be written. */
FILE *gzip_stream_open(FILE *file);
