#include "plugins/outputs/prometheus/pages.h"

#include "lib/base/clock.h"

#include <stdlib.h>

enum { MOST_PAGES = 3 /* that clients are still reading */, SERVICE_UNAVAILABLE = 503 };

/* Clients that ask at about the same time share a page. */
struct page {
    struct pc_pages *owner;
    struct pc_buffer text;
    uint64_t version, rendered_ns;
    unsigned readers;
};

struct pc_pages {
    struct pc_exposition *exposition;
    /* A reader that has been cut off keeps its page until the server has run again. */
    struct page all[MOST_PAGES + 1];
    struct page *newest;
    unsigned users; /* outputs and readers */
};

struct pc_pages *pc_pages_hold(struct pc_pages *previous, struct pc_exposition *exposition)
{
    struct pc_pages *pages = previous ?: calloc(1, sizeof(*pages));
    if (!pages)
        return NULL;
    pages->exposition = exposition;
    pages->users++;
    return pages;
}

void pc_pages_release(struct pc_pages *pages)
{
    if (!pages || --pages->users > 0)
        return;
    for (size_t i = 0; i < PC_COUNT(pages->all); i++)
        pc_buffer_free(&pages->all[i].text);
    free(pages);
}

/* The oldest page's readers are cut off when MOST_PAGES are taken and newer counts are in. */
static struct page *spare_page(struct pc_pages *pages, const struct pcollect_host *host,
                               bool needed)
{
    struct page *spare = NULL, *oldest = NULL;
    size_t taken = 0;
    for (struct page *page = pages->all; page < pages->all + PC_COUNT(pages->all); page++) {
        if (page->readers == 0) {
            spare = spare ?: page;
            continue;
        }
        taken++;
        if (!oldest || page->rendered_ns < oldest->rendered_ns)
            oldest = page;
    }
    if (taken < MOST_PAGES)
        return spare;
    if (!needed)
        return NULL;
    pc_http_recall(host, oldest);
    return spare;
}

/* Gives NULL if memory ran out. */
static struct page *current_page(struct pc_pages *pages, const struct pcollect_host *host)
{
    struct pc_exposition *exposition = pages->exposition;
    const struct pcollect_health *health = host->health(host);
    uint64_t now_ns = pc_clock_ns(CLOCK_MONOTONIC);
    pc_timeseries_catalog_drop_ended(&exposition->catalog);
    /* Only if the page has room: a stream of requests must not cut off a slow reader. */
    if (spare_page(pages, host, false))
        for (size_t i = 0; i < exposition->catalog.groups.count; i++)
            host->read_group(host, exposition->catalog.groups.items[i]->name);
    uint64_t version = exposition->intervals + exposition->catalog.tables_version + health->reloads;
    struct page *page = pages->newest;
    bool outdated = !page || page->version != version;
    /* The agent's own figures may be a second old. */
    if (!outdated && now_ns - page->rendered_ns < PC_SECOND)
        return page;
    page = spare_page(pages, host, outdated);
    if (!page)
        return pages->newest;
    bool rendered = pc_exposition_render(exposition, health, &page->text) == 0;
    if (rendered)
        pc_timeseries_catalog_served(&exposition->catalog);
    page->owner = pages;
    page->version = version;
    page->rendered_ns = now_ns;
    return pages->newest = rendered ? page : NULL;
}

static void stop_reading(void *context)
{
    struct page *page = context;
    page->readers--;
    pc_pages_release(page->owner);
}

static void scrape(void *context, const struct pcollect_host *host, struct pc_http_request *request)
{
    struct pc_pages *pages = context;
    struct page *page = current_page(pages, host);
    if (!page) {
        pc_http_answer_text(request, SERVICE_UNAVAILABLE, "Out of memory.");
        return;
    }
    page->readers++;
    pages->users++;
    pc_http_lend(request, "text/plain; version=0.0.4; charset=utf-8", &page->text, stop_reading,
                 page);
}

const struct pc_http_service pc_pages_service = {.path = "/metrics", .handle = scrape};
