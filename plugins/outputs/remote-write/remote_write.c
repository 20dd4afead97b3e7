/* format = remote_write: pushes every interval, by version 1.0 of Prometheus's protocol. */
#include "plugins/outputs/push/endpoint.h"
#include "plugins/outputs/push/output.h"
#include "plugins/outputs/remote-write/protocol.h"
#include "plugins/outputs/series/bounds.h"

static const struct pcollect_option options[] = {
    PC_PUSH_OPTIONS("https://HOST/api/v1/write"), PC_BUCKETS_OPTION, {0}};

static int check(const struct pcollect_host *host, const struct pcollect_run *run)
{
    return pc_timeseries_check(host, run, PC_NAMES_AS_THEY_ARE)
               ?: pc_push_endpoint_check(host, &pc_remote_write_format.protocol);
}

static int reopen(const struct pcollect_host *host, struct pcollect_stream *stream, void *replaced,
                  void **state)
{
    (void)stream;
    return pc_push_output_open(&pc_remote_write_format, host, replaced, state);
}

static int open_output(const struct pcollect_host *host, struct pcollect_stream *stream,
                       void **state)
{
    return reopen(host, stream, NULL, state);
}

static const struct pcollect_output format = {.size = sizeof(format),
                                              .format = "remote_write",
                                              .options = options,
                                              .check = check,
                                              .open = open_output,
                                              .reopen = reopen,
                                              PC_PUSH_OUTPUT_MEMBERS};

static const struct pcollect_plugin plugin = {
    .abi = PCOLLECT_ABI,
    .size = sizeof(plugin),
    .name = "remote_write",
    .description = "Pushes totals to Prometheus, or to a cluster that speaks its protocol",
    .output = &format};

PCOLLECT_PLUGIN(plugin)
