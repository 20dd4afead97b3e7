/* Questions about a pcollect_capture, and building its index of event ids. */
#ifndef LIB_RECORDING_CAPTURE_H
#define LIB_RECORDING_CAPTURE_H

#include <pcollect/recording.h>

#define PC_KERNEL_NAME "[kernel.kallsyms]"

size_t pc_capture_count_ids(const struct pcollect_capture *capture);
bool pc_capture_samples_kernel(const struct pcollect_capture *capture);

/* Makes `ids`, which has room for those of all events, the capture's index. */
void pc_capture_index_ids(struct pcollect_capture *capture, struct pcollect_capture_id *ids);

#endif
