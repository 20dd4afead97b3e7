/* What a `report` command line asks for. */
#ifndef CLI_VIEW_REPORT_REQUEST_H
#define CLI_VIEW_REPORT_REQUEST_H

#include "cli/arguments.h"
#include "cli/view/text/rows.h"
#include "lib/analysis/dwarf/debuginfod.h"
#include "lib/analysis/profile/filter.h"

enum pc_form {
    PC_FORM_HOTTEST,
    PC_FORM_SAMPLES,
    PC_FORM_FOLDED,
    PC_FORM_HTML,
    PC_FORM_PPROF,
    PC_FORM_BREAKDOWN,
    PC_FORM_HEADER, /* from here on no symbols are needed */
    PC_FORM_SUMMARY,
    PC_FORM_CONFIG,
    PC_FORM_PERF_DATA
};

struct pc_request {
    PC_VECTOR(const char *) inputs;
    const char *input; /* for titles and messages: the path, or "PATH and 2 more" */
    char several_inputs[320];
    const char *output;
    enum pc_form form;
    bool json, by_weight, hide_stacks;
    bool hide_inlined, with_lines;
    struct pc_debuginfod debuginfod;
    struct pc_sort_keys sort;
    enum pc_graph graph;
    double least_percent; /* of a branch in a graph */
    size_t limit;         /* rows for each table */
    struct pc_filter filter;
    struct pc_symbol_sources sources;
};

/* Free the request afterwards, even after a failure. */
int pc_request_parse(struct pc_request *request, const struct pc_arguments *arguments,
                     struct pcollect_error *error);
void pc_request_free(struct pc_request *request);

#endif
