/* A stream that packs what is written to it with gzip. */
#pragma once

#include <stdio.h>

/* Closing it closes the file, and fails if anything could not be written. */
FILE *gzip_stream_over(FILE *file);
