#include "core/routes/leaving.h"

#include "lib/base/clock.h"

enum {
    PATIENCE_MS = 2000, /* for a reader that takes nothing */
    DELAY_MS = 250,     /* of collection, by a format that has no `drain` and waits in `close` */
    LOOK_MS = 50
};

void pc_leaving_inherit(struct pc_leaving *leaving, struct pc_leaving *previous)
{
    pc_loop_set_timer(&previous->registry->context->loop, &previous->timer, 0);
    leaving->first = previous->first;
    leaving->loss = previous->loss;
    previous->first = NULL;
    previous->loss.code = 0;
    for (struct pc_output *output = leaving->first; output; output = output->next)
        output->host.registry = leaving->registry;
}

static bool close_if_done(struct pc_leaving *leaving, struct pc_output *output, bool wait)
{
    struct pc_patience patience = {.since_ns = output->left_ns, .ns = PATIENCE_MS * PC_MILLISECOND};
    struct pcollect_error loss;
    if (!wait && pc_output_is_draining(output, patience))
        return false;
    if (!wait && !output->path)
        patience.ns = output->format.drain ? 0 : DELAY_MS * PC_MILLISECOND;
    if (pc_output_close(output, patience, &loss) < 0) {
        pc_log(leaving->registry->context, PCOLLECT_LOG_ERROR, "%s", loss.message);
        leaving->loss = loss;
    }
    pc_output_free(output);
    return true;
}

void pc_leaving_add(struct pc_leaving *leaving, struct pc_output *output)
{
    output->host.registry = leaving->registry;
    output->left_ns = pc_clock_ns(CLOCK_MONOTONIC);
    pc_output_end(output, false);
    /* A stream stays at least until the new outputs are committed, as one may go on from it. */
    if (!output->path && close_if_done(leaving, output, false))
        return;
    output->next = leaving->first;
    leaving->first = output;
}

static void on_timer(void *context, uint64_t now_ns)
{
    (void)now_ns;
    pc_leaving_close(context, false);
}

void pc_leaving_close(struct pc_leaving *leaving, bool wait)
{
    for (struct pc_output **link = &leaving->first; *link;) {
        struct pc_output *next = (*link)->next;
        if (close_if_done(leaving, *link, wait))
            *link = next;
        else
            link = &(*link)->next;
    }
    leaving->timer.fire = on_timer;
    leaving->timer.context = leaving;
    pc_loop_set_timer(&leaving->registry->context->loop, &leaving->timer,
                      leaving->first ? pc_clock_ns(CLOCK_MONOTONIC) + LOOK_MS * PC_MILLISECOND : 0);
}
