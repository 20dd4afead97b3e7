#include "cli/view/text/sink.h"

#include "lib/base/error.h"
#include "lib/files/claim.h"

int pc_sink_open(struct pc_sink *sink, const char *path, mode_t mode, struct pcollect_error *error)
{
    *sink = (struct pc_sink){.file = stdout, .name = "standard output"};
    if (!path || strcmp(path, "-") == 0)
        return 0;
    int fd = pc_create_file(path, mode, error);
    if (fd < 0)
        return fd;
    *sink = (struct pc_sink){.file = pc_must(fdopen(fd, "w")), .name = path};
    return 0;
}

void pc_sink_flush(struct pc_sink *sink)
{
    if (!sink->error)
        sink->error =
            pc_write_all(fileno(sink->file), pc_must_string(&sink->text), sink->text.length);
    sink->text.length = 0;
}

int pc_sink_close(struct pc_sink *sink, struct pcollect_error *error)
{
    if (!sink->file)
        return 0;
    pc_sink_flush(sink);
    pc_buffer_free(&sink->text);
    if (sink->file != stdout && (ferror(sink->file) | fclose(sink->file)) && !sink->error)
        sink->error = errno ? -errno : -EIO;
    sink->file = NULL;
    return sink->error ? pc_fail_system(error, sink->error, "cannot write to %s", sink->name) : 0;
}
