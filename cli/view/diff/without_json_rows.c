/* Stands in for json_rows.c in a build without cJSON. */
#include "cli/view/diff/count_rows.h"
#include "lib/base/error.h"

int pc_read_json_rows(struct pc_row_reader *reader, const char *text)
{
    (void)text;
    return pc_fail(reader->error, -ENOTSUP,
                   "%s: this build has no cJSON, and so compares only CSV files of counts",
                   reader->path);
}
