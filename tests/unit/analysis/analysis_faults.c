/* analysis_faults RECORDING KALLSYMS [SYMFS]: fails each allocation of an analysis in turn,
 * libelf's too. Each must give -ENOMEM or the very same profile, and leak nothing. Prints the names
 * in the profile, and then how many gave -ENOMEM. With SYMFS, the profile has lines and goes to
 * pprof. */
#include "lib/analysis/export/pprof.h"
#include "lib/analysis/profile/analysis.h"
#include "tests/programs/embed/allocator.h"

#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum outcome { REFUSED = 40, UNHARMED, NO_MORE_ALLOCATIONS, WRONG_PROFILE, LEAKED };

static const char *symfs;

/* The sum does not depend on the order of the stacks. */
static uint64_t digest(const struct pc_analysis *analysis)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < analysis->profile.stacks.count; i++) {
        const struct pc_stack *stack = analysis->profile.stacks.items[i];
        uint64_t hash = pc_hash(&stack->origin, sizeof(stack->origin));
        for (uint32_t at = 0; at < stack->depth; at++) {
            const struct pc_frame *frame =
                analysis->resolver.binaries.frames.items[stack->frames[at]];
            hash = hash * 31 + pc_hash(frame->name, frame->length);
        }
        sum += hash * stack->amount.samples;
    }
    return sum;
}

static int analyse(const struct pcollect_records *records, const char *kallsyms, uint64_t *sum,
                   FILE *names)
{
    struct pc_analysis analysis;
    struct pc_filter filter = {0};
    int result = pc_analysis_init(
        &analysis, &(struct pc_symbol_sources){.kallsyms = kallsyms, .symfs = symfs}, &filter);
    analysis.key_bits = PC_KEY_BIT(PC_KEY_COMM) | PC_KEY_BIT(PC_KEY_TID);
    analysis.callers = true;
    analysis.resolver.details =
        symfs ? PC_DETAIL_INLINED | PC_DETAIL_LINES | PC_DETAIL_ADDRESSES : 0;
    result = result ?: pc_analysis_describe(&analysis, records->capture);
    result = result ?: pc_analysis_feed(&analysis, records);
    analysis.resolver.may_defer = true; /* as if a thread were still reading the kernel's symbols */
    result = result ?: pc_analysis_flush(&analysis);
    struct pc_buffer pprof = {0};
    if (result == 0 && symfs)
        result = pc_pprof_write(&analysis, &analysis.profile, &pprof);
    if (result == 0)
        *sum = digest(&analysis) + (pprof.length ? pc_hash(pprof.data, pprof.length) : 0);
    pc_buffer_free(&pprof);
    for (size_t id = 1; names && id < analysis.resolver.binaries.frames.count; id++)
        fprintf(names, "%s\n", analysis.resolver.binaries.frames.items[id]->name);
    pc_analysis_free(&analysis);
    return result;
}

static void do_nothing(void)
{
}

static enum outcome fail_one(long turn, const struct pcollect_records *records,
                             const char *kallsyms, uint64_t right)
{
    uint64_t sum = 0;
    fail_allocation_after(turn, do_nothing);
    int result = analyse(records, kallsyms, &sum, NULL);
    if (!allocation_failed())
        return NO_MORE_ALLOCATIONS;
    if (memory_leaked())
        return LEAKED;
    return result == -ENOMEM ? REFUSED : result == 0 && sum == right ? UNHARMED : WRONG_PROFILE;
}

static int fail_each(const struct pcollect_records *records, const char *kallsyms)
{
    uint64_t right = 0;
    if (analyse(records, kallsyms, &right, stdout) < 0 || fflush(stdout) != 0)
        return 1;
    for (long turn = 0, refused = 0;; turn++) {
        int status = 0;
        if (fork() == 0)
            _exit((int)fail_one(turn, records, kallsyms, right));
        int outcome = wait(&status) > 0 && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
        refused += outcome == REFUSED;
        if (outcome == NO_MORE_ALLOCATIONS)
            return printf("%ld\n", refused) < 0;
        if (outcome != REFUSED && outcome != UNHARMED) {
            fprintf(stderr, "allocation %ld: %s\n", turn,
                    outcome == LEAKED          ? "a leak"
                    : outcome == WRONG_PROFILE ? "a wrong profile"
                                               : "a crash");
            return 1;
        }
    }
}

int main(int argc, char **argv)
{
    struct pcollect_reader *reader;
    struct pcollect_records records;
    struct pc_buffer all = {0};
    struct pcollect_options options = {.size = sizeof(options), .plugin_directory = PLUGINS};
    symfs = argc > 3 ? argv[3] : NULL;
    if (argc < 3 || pcollect_reader_open(&reader, argv[1], &options, NULL) < 0)
        return 2;
    while (pcollect_reader_next(reader, &records, NULL) > 0)
        pc_buffer_append(&all, records.data, records.size);
    int status = fail_each(
        &(struct pcollect_records){pcollect_reader_capture(reader), all.data, all.length}, argv[2]);
    pc_buffer_free(&all);
    pcollect_reader_free(reader);
    /* The leak sanitizer takes what the loader keeps for a leak when it comes through our malloc.
     */
    _exit(fflush(stdout) != 0 || status);
}
