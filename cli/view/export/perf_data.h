/* Recordings as one perf.data that is seekable and uncompressed. */
#ifndef CLI_VIEW_EXPORT_PERF_DATA_H
#define CLI_VIEW_EXPORT_PERF_DATA_H

#include "cli/view/input/inputs.h"
#include "cli/view/text/sink.h"

/* Reads the inputs to their end, and says what they lack. The sink must be at the start of a file.
 * After a failure, the file does not start as a recording does. */
int pc_export_perf_data(struct pc_inputs *inputs, struct pc_sink *sink,
                        struct pcollect_error *error);

#endif
