/* The HTML around a page's data, with the style and the script that are built into the command. */
#pragma once

#include "page/json.h"
#include "render/render.h"

enum {
    MOST_DATA_BYTES = 9500 * 1000,          /* with the rest of the document, under 10 MB */
    MOST_LONE_TABLE_BYTES = 6 * 1000 * 1000 /* in a page with no timeline */
};

/* `entry` names the module in script/ that builds the page, such as "report". `data` is a JSON object without
 * its closing brace; this function adds a last member and closes it. */
void document_write(FILE *out, const char *entry, Draft *data, TimeUnit unit);
