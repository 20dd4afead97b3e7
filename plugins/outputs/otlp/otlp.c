/* format = otlp: pushes every interval as OpenTelemetry metrics, over HTTP. */
#include "plugins/outputs/otlp/protocol.h"
#include "plugins/outputs/otlp/resource.h"
#include "plugins/outputs/push/endpoint.h"
#include "plugins/outputs/push/output.h"
#include "plugins/outputs/series/bounds.h"

#define GRPC_PORT ":4317"

static const struct pcollect_option options[] = {
    PC_PUSH_OPTIONS("http://HOST:4318"),
    {"resource", PCOLLECT_OPTION_TEXT, NULL, "more attributes of the resource, as NAME=VALUE, ...",
     NULL},
    PC_BUCKETS_OPTION,
    {0}};

static int check_resource(const struct pcollect_host *host)
{
    struct pcollect_error error;
    struct pc_otlp_resource resource = {0};
    int result = pc_otlp_resource_parse(&resource, host->option(host, "resource"), &error);
    pc_arena_free(&resource.arena);
    return result < 0 ? host->fail(host, result, "%s", error.message) : 0;
}

static int check(const struct pcollect_host *host, const struct pcollect_run *run)
{
    int result = pc_timeseries_check(host, run, PC_NAMES_WITHOUT_TOTAL)
                     ?: pc_push_endpoint_check(host, &pc_otlp_format.protocol);
    const char *port = result == 0 ? strstr(host->option(host, "url"), GRPC_PORT) : NULL;
    if (port && strcspn(port, "/?") == strlen(GRPC_PORT))
        host->log(host, PCOLLECT_LOG_WARNING,
                  "port 4317 is usually for OTLP over gRPC; pcollect uses HTTP, usually on 4318");
    return result ?: check_resource(host);
}

static int reopen(const struct pcollect_host *host, struct pcollect_stream *stream, void *replaced,
                  void **state)
{
    (void)stream;
    return pc_push_output_open(&pc_otlp_format, host, replaced, state);
}

static int open_output(const struct pcollect_host *host, struct pcollect_stream *stream,
                       void **state)
{
    return reopen(host, stream, NULL, state);
}

static const struct pcollect_output format = {.size = sizeof(format),
                                              .format = "otlp",
                                              .options = options,
                                              .check = check,
                                              .open = open_output,
                                              .reopen = reopen,
                                              PC_PUSH_OUTPUT_MEMBERS};

static const struct pcollect_plugin plugin = {
    .abi = PCOLLECT_ABI,
    .size = sizeof(plugin),
    .name = "otlp",
    .description = "Pushes metrics to a receiver of OpenTelemetry's protocol, over HTTP",
    .output = &format};

PCOLLECT_PLUGIN(plugin)
