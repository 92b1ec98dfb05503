/* A run as one HTML file: its tables, and the charts that are made from them and from its events. */
#pragma once

#include "page/drawings.h"
#include "page/json.h"
#include "render/render.h"

typedef struct {
    Draft data;
    Drawings drawings;
} ReportPage;

/* With `charts`, sets a callback in the request that draws each rank as it is read. The callback points into
 * `page`, so `page` must not move until it is freed. */
void report_page_begin(ReportPage *page, char *const paths[], size_t path_count, bool charts,
                       TableRequest *request);

/* Call this before any rows are cut from the tables. */
void report_page_add_charts(ReportPage *page, const Tables *tables);
void report_page_write(ReportPage *page, FILE *out, Table *const tables[], size_t count, TimeUnit unit);
void report_page_free(ReportPage *page);
