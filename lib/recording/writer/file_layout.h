/* perf's file layout: a header, the records, and then all that describes them. */
#ifndef LIB_RECORDING_WRITER_FILE_LAYOUT_H
#define LIB_RECORDING_WRITER_FILE_LAYOUT_H

#include "lib/base/buffer.h"
#include "lib/recording/perfdata.h"

#include <pcollect/recording.h>

/* Appends what follows `size` bytes of records, and fills in the header that goes before them. Each
 * event needs an id. The file of a `complete` recording says that it is. */
void pc_file_layout_end(struct pc_buffer *out, const struct pcollect_capture *capture,
                        bool complete, uint64_t size, struct pc_file_header *header);

#endif
