#include "cli/view/input/inputs.h"

#include "cli/view/text/memory.h"
#include "lib/base/error.h"
#include "lib/recording/notes.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static bool are_several(const struct pc_inputs *inputs)
{
    return inputs->list.count > 1;
}

static int open_input(const struct pc_inputs *inputs, struct pc_input *input,
                      struct pcollect_error *error)
{
    return input->reader
               ? 0
               : pcollect_reader_open(&input->reader, input->path, &inputs->options, error);
}

static void close_input(struct pc_input *input)
{
    pcollect_reader_free(input->reader);
    input->reader = NULL;
}

/* Each is opened at the start, for its date and so that a wrong name fails at once. A file is
 * closed again until its turn, since there may be more files than descriptors. */
static int add_input(struct pc_inputs *inputs, const char *path, bool only,
                     struct pcollect_error *error)
{
    struct pc_input input = {.path = path, .position = inputs->list.count};
    struct stat status;
    bool piped = strcmp(path, "-") == 0;
    for (size_t i = 0; piped && i < inputs->list.count; i++)
        if (strcmp(inputs->list.items[i].path, "-") == 0)
            return pc_fail(error, -EINVAL, "standard input can be read only once");
    bool regular = (piped ? fstat(STDIN_FILENO, &status) : stat(path, &status)) == 0 &&
                   S_ISREG(status.st_mode);
    int result = open_input(inputs, &input, error);
    if (result < 0)
        return result;
    input.start_ns = pcollect_reader_capture(input.reader)->wall_ns;
    inputs->state.bytes_total += pcollect_reader_state(input.reader)->bytes_total;
    if (regular)
        input.changed = status.st_mtim;
    if (regular && !piped && !only)
        close_input(&input);
    PC_APPEND(&inputs->list, input);
    return 0;
}

static int compare_dates(const void *left, const void *right)
{
    const struct pc_input *a = left, *b = right;
    if (a->start_ns != b->start_ns)
        return a->start_ns < b->start_ns ? -1 : 1;
    return a->position < b->position ? -1 : a->position > b->position;
}

static void follow_capture(struct pc_inputs *inputs)
{
    if (are_several(inputs))
        pc_must_succeed(pc_joint_update(
            &inputs->joint, pcollect_reader_capture(pc_inputs_current(inputs)->reader)));
}

int pc_inputs_open(struct pc_inputs *inputs, const char *const *paths, size_t count,
                   const struct pcollect_options *options, struct pcollect_error *error)
{
    *inputs = (struct pc_inputs){.options = *options};
    int result = 0;
    for (size_t i = 0; i < count && result == 0; i++)
        result = add_input(inputs, paths[i], count == 1, error);
    if (result < 0)
        return result;
    qsort(inputs->list.items, count, sizeof *inputs->list.items, compare_dates);
    if ((result = open_input(inputs, inputs->list.items, error)) < 0)
        return result;
    pc_joint_begin_part(&inputs->joint);
    follow_capture(inputs);
    return 0;
}

static void keep_damage(struct pc_inputs *inputs, struct pc_input *input)
{
    const char *damage = pcollect_reader_state(input->reader)->damage;
    if (!damage || input->damage)
        return;
    input->damage = pc_must(strdup(damage));
    if (are_several(inputs) && !inputs->first_damage)
        pc_must_succeed(asprintf(&inputs->first_damage, "%s: %s", input->path, damage));
    inputs->state.damage = inputs->first_damage ?: input->damage;
}

/* The seam still belongs to the recording that has ended, whose last records may be held back. */
static int give_seam(struct pc_inputs *inputs, struct pcollect_records *records,
                     struct pcollect_error *error)
{
    struct pc_input *next = &inputs->list.items[inputs->current + 1];
    int result = open_input(inputs, next, error);
    if (result < 0)
        return result;
    inputs->seam.length = 0;
    pc_seam_encode(&inputs->seam, &inputs->joint.part, pcollect_reader_capture(next->reader));
    *records = (struct pcollect_records){&inputs->joint.part, pc_must_string(&inputs->seam),
                                         inputs->seam.length};
    inputs->past_seam = true;
    return 1;
}

static void move_to_next(struct pc_inputs *inputs)
{
    if (!inputs->joint.borrows)
        close_input(&inputs->list.items[inputs->current]);
    inputs->earlier_bytes = inputs->state.bytes_read;
    inputs->current++;
    inputs->past_seam = false;
    pc_joint_begin_part(&inputs->joint);
}

int pc_inputs_next(struct pc_inputs *inputs, struct pcollect_records *records,
                   struct pcollect_error *error)
{
    if (inputs->past_seam)
        move_to_next(inputs);
    struct pc_input *input = &inputs->list.items[inputs->current];
    int result = pcollect_reader_next(input->reader, records, error);
    if (result < 0)
        return result;
    follow_capture(inputs);
    if (result == 0)
        keep_damage(inputs, input);
    inputs->state.bytes_read =
        inputs->earlier_bytes + pcollect_reader_state(input->reader)->bytes_read;
    records->capture = pc_inputs_part(inputs);
    return result || inputs->current + 1 == inputs->list.count ? result
                                                               : give_seam(inputs, records, error);
}

const struct pcollect_capture *pc_inputs_capture(const struct pc_inputs *inputs)
{
    return are_several(inputs) ? &inputs->joint.all : pc_inputs_part(inputs);
}

const struct pcollect_capture *pc_inputs_part(const struct pc_inputs *inputs)
{
    return are_several(inputs) ? &inputs->joint.part
                               : pcollect_reader_capture(inputs->list.items->reader);
}

void pc_inputs_free(struct pc_inputs *inputs)
{
    for (size_t i = 0; i < inputs->list.count; i++) {
        close_input(&inputs->list.items[i]);
        free(inputs->list.items[i].damage);
    }
    free(inputs->list.items);
    free(inputs->first_damage);
    pc_joint_free(&inputs->joint);
    pc_buffer_free(&inputs->seam);
}
