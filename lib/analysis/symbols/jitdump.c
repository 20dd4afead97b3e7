#include "lib/analysis/symbols/jitdump.h"

#include <sys/stat.h>
#include <unistd.h>

enum {
    MAGIC = 0x4A695444,
    OWN_CLOCK = 1, /* a flag: the times are the CPU's, and cannot be compared with the samples' */
    CODE_LOAD = 0,
    CODE_MOVE = 1,
    LONGEST_NAME = 4096,
    WINDOW_SIZE = 64 << 10,
    MOST_FUNCTIONS = 1 << 22,
    MOST_NAME_BYTES = 1 << 30,
    MOST_AT_ONE_PLACE = 4096 /* that a search looks at */
};

/* Offsets in the file's header, and in records. */
enum { HEADER_LENGTH = 8, HEADER_FLAGS = 32, HEADER_SIZE = 40 };
enum { RECORD_LENGTH = 4, RECORD_TIME = 8, RECORD_SIZE = 16 };
enum { LOAD_ADDRESS = 32, LOAD_LENGTH = 40, LOAD_INDEX = 48, LOAD_NAME = 56 };
enum { MOVE_TO = 40, MOVE_LENGTH = 48, MOVE_INDEX = 56, MOVE_SIZE = 64 };

/* Most of a dump is machine code, so only the start of each record is looked at. */
struct window {
    int fd;
    uint64_t offset;
    size_t length;
    char data[WINDOW_SIZE];
};

static const char *look_at(struct window *window, uint64_t offset, size_t size)
{
    if (offset < window->offset || offset + size > window->offset + window->length) {
        ssize_t length = pread(window->fd, window->data, WINDOW_SIZE, (off_t)offset);
        window->offset = offset;
        window->length = length < 0 ? 0 : (size_t)length;
        if (window->length < size)
            return NULL;
    }
    return window->data + (offset - window->offset);
}

static uint32_t u32_at(const struct pc_jitdump *dump, const char *at)
{
    uint32_t number;
    memcpy(&number, at, sizeof(number));
    return dump->swapped ? __builtin_bswap32(number) : number;
}

static uint64_t u64_at(const struct pc_jitdump *dump, const char *at)
{
    uint64_t number;
    memcpy(&number, at, sizeof(number));
    return dump->swapped ? __builtin_bswap64(number) : number;
}

static bool read_header(struct pc_jitdump *dump, struct window *window)
{
    const char *header = look_at(window, 0, HEADER_SIZE);
    if (!header)
        return false;
    dump->swapped = u32_at(dump, header) != MAGIC;
    dump->untimed = u64_at(dump, header + HEADER_FLAGS) & OWN_CLOCK;
    dump->offset = u32_at(dump, header + HEADER_LENGTH);
    if (u32_at(dump, header) != MAGIC || dump->offset < HEADER_SIZE)
        dump->problem = "its jitdump file does not start as one does";
    return !dump->problem;
}

static void add(struct pc_jitdump *dump, struct pc_dumped_function function)
{
    if (dump->functions.count >= MOST_FUNCTIONS || dump->names.length > MOST_NAME_BYTES)
        dump->problem =
            "its jitdump file is past the limit of 4 million functions or 1 GiB of names";
    else if (dump->most_bytes &&
             dump->names.length + dump->functions.count * sizeof(function) > dump->most_bytes)
        dump->problem = PC_SYMBOLS_TOO_LARGE;
    else if (function.start < function.end)
        dump->out_of_memory |= dump->names.failed || PC_PUSH(&dump->functions, function) < 0;
}

/* A move names its function only by its index, so it gets its name once all are read. */
static void take_record(struct pc_jitdump *dump, const char *record, size_t size)
{
    uint32_t type = u32_at(dump, record);
    struct pc_dumped_function function = {.time_ns = u64_at(dump, record + RECORD_TIME)};
    if (function.time_ns > dump->latest_ns)
        dump->latest_ns = function.time_ns;
    if (type == CODE_LOAD && size > LOAD_NAME) {
        function.start = u64_at(dump, record + LOAD_ADDRESS);
        function.end = function.start + u64_at(dump, record + LOAD_LENGTH);
        function.index = u64_at(dump, record + LOAD_INDEX);
        function.name = dump->names.length;
        pc_buffer_append(&dump->names, record + LOAD_NAME,
                         strnlen(record + LOAD_NAME, size - LOAD_NAME));
        pc_buffer_char(&dump->names, '\0');
        add(dump, function);
    } else if (type == CODE_MOVE && size >= MOVE_SIZE) {
        function.start = u64_at(dump, record + MOVE_TO);
        function.end = function.start + u64_at(dump, record + MOVE_LENGTH);
        function.index = u64_at(dump, record + MOVE_INDEX);
        function.name = SIZE_MAX;
        add(dump, function);
    }
}

static int by_index(const void *left, const void *right)
{
    const struct pc_dumped_function *a = left, *b = right;
    return PC_COMPARE(a->index, b->index) ?: PC_COMPARE(a->name, b->name);
}

static int by_address(const void *left, const void *right)
{
    const struct pc_dumped_function *a = left, *b = right;
    return PC_COMPARE(a->start, b->start) ?: PC_COMPARE(a->name, b->name);
}

static void name_moves(struct pc_jitdump *dump)
{
    struct pc_dumped_function *functions = dump->functions.items;
    size_t kept = 0;
    PC_SORT(&dump->functions, by_index);
    for (size_t i = 0; i < dump->functions.count; i++) {
        if (functions[i].name == SIZE_MAX && kept &&
            functions[kept - 1].index == functions[i].index)
            functions[i].name = functions[kept - 1].name;
        if (functions[i].name != SIZE_MAX)
            functions[kept++] = functions[i];
    }
    dump->functions.count = kept;
}

static void settle(struct pc_jitdump *dump, size_t first_new)
{
    bool has_moves = false;
    for (size_t i = first_new; i < dump->functions.count; i++)
        has_moves |= dump->functions.items[i].name == SIZE_MAX;
    if (has_moves)
        name_moves(dump);
    PC_SORT(&dump->functions, by_address);
    uint64_t reach = 0;
    for (size_t i = 0; i < dump->functions.count; i++) {
        struct pc_dumped_function *function = &dump->functions.items[i];
        function->reach = reach = function->end > reach ? function->end : reach;
    }
}

static void read_records(struct pc_jitdump *dump, struct window *window, uint64_t file_size)
{
    const char *record;
    while (!dump->problem && !dump->out_of_memory &&
           (record = look_at(window, dump->offset, RECORD_SIZE))) {
        size_t size = u32_at(dump, record + RECORD_LENGTH);
        size_t head = size < LOAD_NAME + LONGEST_NAME ? size : LOAD_NAME + LONGEST_NAME;
        if (size && size < RECORD_SIZE)
            dump->problem = "its jitdump file is damaged";
        /* The rest is still being written, or is room that the runtime has set aside. */
        if (size < RECORD_SIZE || dump->offset + size > file_size ||
            !(record = look_at(window, dump->offset, head)))
            return;
        take_record(dump, record, head);
        dump->offset += size;
    }
}

bool pc_jitdump_read(struct pc_jitdump *dump, int fd)
{
    struct stat status;
    uint64_t before = dump->offset;
    size_t known = dump->functions.count;
    if (dump->problem || fstat(fd, &status) < 0 || (uint64_t)status.st_size <= before)
        return false;
    struct window *window = calloc(1, sizeof(*window));
    if (!window) {
        dump->out_of_memory = true;
        return false;
    }
    window->fd = fd;
    if (before || read_header(dump, window))
        read_records(dump, window, (uint64_t)status.st_size);
    free(window);
    if (dump->functions.count > known)
        settle(dump, known);
    return dump->offset > before;
}

/* The last that came before the time holds. Some runtimes log code only once it runs, so failing
 * that, the first that came after. */
static bool is_likelier(const struct pc_dumped_function *a, const struct pc_dumped_function *b,
                        uint64_t time_ns)
{
    if (a->time_ns == b->time_ns)
        return a->name > b->name;
    return a->time_ns <= time_ns && b->time_ns <= time_ns ? a->time_ns > b->time_ns
                                                          : a->time_ns < b->time_ns;
}

bool pc_jitdump_find(const struct pc_jitdump *dump, uint64_t address, uint64_t time_ns,
                     struct pc_placed_code *code)
{
    const struct pc_dumped_function *functions = dump->functions.items, *best = NULL;
    size_t low = 0, high = dump->functions.count, rivals = 0;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (functions[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    for (size_t i = low; i-- > 0 && functions[i].reach > address && low - i <= MOST_AT_ONE_PLACE;) {
        if (functions[i].end <= address)
            continue;
        rivals += best &&
                  strcmp(dump->names.data + best->name, dump->names.data + functions[i].name) != 0;
        if (!best || is_likelier(&functions[i], best, time_ns))
            best = &functions[i];
    }
    if (!best || (dump->untimed && rivals))
        return false;
    *code = (struct pc_placed_code){best->start, best->end - best->start, best->time_ns,
                                    dump->names.data + best->name, NULL};
    return true;
}

void pc_jitdump_free(struct pc_jitdump *dump)
{
    free(dump->functions.items);
    pc_buffer_free(&dump->names);
}
