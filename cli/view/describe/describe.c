#include "cli/view/describe/describe.h"

#include "lib/base/error.h"
#include "lib/base/escape.h"

#include <stdlib.h>

static int read_to_end(struct pc_inputs *inputs, struct pcollect_error *error)
{
    struct pcollect_records records;
    int result;
    while ((result = pc_inputs_next(inputs, &records, error)) > 0)
        continue;
    return result;
}

void pc_json_member(struct pc_buffer *text, const char *key, const char *value)
{
    if (!value)
        return;
    pc_buffer_printf(text, ",\"%s\":", key);
    pc_escape_json(text, value);
}

int pc_print_text(struct pc_buffer *text, FILE *file, struct pcollect_error *error)
{
    int result = pc_buffer_string(text) ? 0 : pc_no_memory(error);
    if (result == 0)
        fwrite(text->data, 1, text->length, file);
    pc_buffer_free(text);
    return result;
}

static void put_fact(void *text, const char *name, const char *value)
{
    pc_buffer_printf(text, "%-13s ", name);
    pc_escape_terminal(text, value);
    pc_buffer_char(text, '\n');
}

static void put_header(struct pc_buffer *text, const struct pc_inputs *inputs, bool json)
{
    const struct pc_input *input = pc_inputs_current(inputs);
    if (json) {
        pc_header_json(text, pcollect_reader_capture(input->reader));
        return;
    }
    if (inputs->list.count > 1) {
        pc_buffer_text(text, inputs->current ? "\n" : "");
        put_fact(text, "file", input->path);
    }
    pc_header_visit(pcollect_reader_capture(input->reader), put_fact, text);
}

int pc_print_header(struct pc_inputs *inputs, bool json, FILE *file, struct pcollect_error *error)
{
    struct pc_buffer text = {0};
    struct pcollect_records records;
    int result;
    do {
        result = pc_inputs_next(inputs, &records, error);
        if (result == 0 || inputs->past_seam)
            put_header(&text, inputs, json);
    } while (result > 0);
    if (result == 0)
        return pc_print_text(&text, file, error);
    pc_buffer_free(&text);
    return result;
}

int pc_print_capture_config(struct pc_inputs *inputs, FILE *file, struct pcollect_error *error)
{
    struct pcollect_config *config = NULL;
    struct pc_buffer text = {0};
    char *ini = NULL;
    int result = read_to_end(inputs, error)
                     ?: pcollect_config_new(&config, error)
                     ?: pcollect_capture_config(pc_inputs_capture(inputs), config, error)
                     ?: pcollect_config_print(config, &ini, error);
    if (result >= 0) {
        pc_escape_terminal_lines(&text, ini);
        result = pc_print_text(&text, file, error);
    }
    free(ini);
    pcollect_config_free(config);
    /* Nothing here is the command line's fault. */
    return result == -EINVAL ? error->code = -EBADMSG : result;
}
