/* Answers /metrics from a few rendered pages, which clients share. */
#ifndef PLUGINS_OUTPUTS_PROMETHEUS_PAGES_H
#define PLUGINS_OUTPUTS_PROMETHEUS_PAGES_H

#include "plugins/outputs/http/http.h"
#include "plugins/outputs/prometheus/exposition.h"

struct pc_pages;

/* Its context is a struct pc_pages. */
extern const struct pc_http_service pc_pages_service;

/* Gives `previous` again unless that is NULL, so that a reload cuts no scrape short. NULL if memory
 * ran out. The exposition must outlast the routes. */
struct pc_pages *pc_pages_hold(struct pc_pages *previous, struct pc_exposition *exposition);
void pc_pages_release(struct pc_pages *pages);

#endif
