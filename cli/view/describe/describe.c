#include "cli/view/describe/describe.h"

#include "lib/base/error.h"
#include "lib/base/escape.h"

#include <stdlib.h>

int pc_read_to_end(struct pcollect_reader *reader, struct pcollect_error *error)
{
    struct pcollect_records records;
    int result;
    while ((result = pcollect_reader_next(reader, &records, error)) > 0)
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

int pc_print_header(struct pcollect_reader *reader, bool json, FILE *file,
                    struct pcollect_error *error)
{
    struct pc_buffer text = {0};
    int result = pc_read_to_end(reader, error);
    if (result < 0)
        return result;
    if (json)
        pc_header_json(&text, pcollect_reader_capture(reader));
    else
        pc_header_visit(pcollect_reader_capture(reader), put_fact, &text);
    return pc_print_text(&text, file, error);
}

int pc_print_capture_config(struct pcollect_reader *reader, FILE *file,
                            struct pcollect_error *error)
{
    struct pcollect_config *config = NULL;
    struct pc_buffer text = {0};
    char *ini = NULL;
    int result = pc_read_to_end(reader, error)
                     ?: pcollect_config_new(&config, error)
                     ?: pcollect_capture_config(pcollect_reader_capture(reader), config, error)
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
