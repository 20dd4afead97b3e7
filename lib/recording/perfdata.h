/* The numbers of the perf.data format, and of what pcollect adds to it: see docs/recording.md. */
#ifndef LIB_RECORDING_PERFDATA_H
#define LIB_RECORDING_PERFDATA_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define PC_FILE_MAGIC UINT64_C(0x32454c4946524550) /* "PERFILE2" on a little-endian machine */
#define PC_TRACING_MAGIC "\027\010Dtracing"

struct pc_file_section {
    uint64_t offset, size;
};

/* Of the file layout. The pipe layout has only the first two fields. */
struct pc_file_header {
    uint64_t magic, size, attr_size;
    struct pc_file_section attrs, records;
    struct pc_file_section notes; /* an export's; perf has not used this section since 3.11 */
    uint64_t features[4];         /* a bit for each */
};

/* The records that a recorder writes, beside the kernel's. */
enum pc_record_type {
    PC_RECORD_ATTR = 64,
    PC_RECORD_EVENT_TYPE = 65,
    PC_RECORD_TRACING_DATA = 66,
    PC_RECORD_BUILD_ID = 67,
    PC_RECORD_AUXTRACE = 71,
    PC_RECORD_EVENT_UPDATE = 78,
    PC_RECORD_FEATURE = 80,
    PC_RECORD_COMPRESSED = 81,
    PC_RECORD_COMPRESSED_ALIGNED = 83,
    PC_RECORD_TYPES = 128 /* past all that are known, with room for more */
};

enum pc_feature {
    PC_FEATURE_TRACING_DATA = 1,
    PC_FEATURE_BUILD_IDS = 2,
    PC_FEATURE_HOSTNAME = 3,
    PC_FEATURE_KERNEL_RELEASE = 4,
    PC_FEATURE_WRITER = 5,
    PC_FEATURE_ARCHITECTURE = 6,
    PC_FEATURE_CPU_COUNTS = 7,
    PC_FEATURE_CPU_MODEL = 8,
    PC_FEATURE_CPU_ID = 9,
    PC_FEATURE_MEMORY = 10,
    PC_FEATURE_COMMAND_LINE = 11,
    PC_FEATURE_EVENTS = 12,
    PC_FEATURE_CPU_TOPOLOGY = 13,
    PC_FEATURE_NODES = 14,
    PC_FEATURE_PMUS = 16,
    PC_FEATURE_GROUPS = 17,
    PC_FEATURE_CLOCK_RESOLUTION = 23,
    PC_FEATURE_DIRECTORY = 24,
    PC_FEATURE_COMPRESSION = 27,
    PC_FEATURE_CLOCK_ANCHOR = 29,
    PC_FEATURE_END = 32 /* with no content, it ends the features */
};

enum {
    PC_UPDATE_NAME = 2,
    PC_BUILD_ID_HAS_LENGTH = 1 << 15 /* in the header's misc */
};

/* A note is an event update of this type, which perf passes over, with a key and a value. */
#define PC_UPDATE_NOTE UINT64_C(0x7463656c6c6f6370) /* "pcollect" */
#define PC_NOTES_VERSION "1"

/* pcollect puts this checksum into `misc` in the header of each compressed record. Without one,
 * damaged data could decompress into false samples. zstd's own checksum would cost more: it covers
 * the uncompressed bytes, which are forty times as many. */
static inline uint16_t pc_checksum_in_order(const char *data, size_t size, bool swapped)
{
    uint64_t sum = size;
    for (size_t at = 0; at < size; at += sizeof sum) {
        uint64_t word = 0;
        if (size - at >= sizeof word)
            memcpy(&word, data + at, sizeof word);
        else
            memcpy(&word, data + at, size - at);
        sum = (sum ^ (swapped ? __builtin_bswap64(word) : word)) * UINT64_C(0x9e3779b97f4a7c15);
        sum ^= sum >> 32;
    }
    return (uint16_t)(sum * UINT64_C(0x9e3779b97f4a7c15) >> 48);
}

static inline uint16_t pc_checksum(const char *data, size_t size)
{
    return pc_checksum_in_order(data, size, false);
}

/* The notes about an event, each named like its field in a pcollect_capture_event. */
#define PC_EVENT_NOTES(NOTE)                                                                       \
    NOTE(group)                                                                                    \
    NOTE(target)                                                                                   \
    NOTE(cpus) NOTE(packages) NOTE(pmu) NOTE(spec) NOTE(filter) NOTE(functions) NOTE(probe)

#endif
