#include "lib/base/error.h"

#include <stdio.h>
#include <string.h>

int pc_vfail(struct pcollect_error *error, int code, const char *format, va_list args)
{
    if (error) {
        /* Through a copy, so that the old message can be one of the arguments. */
        char message[sizeof(error->message)];
        vsnprintf(message, sizeof(message), format, args);
        memcpy(error->message, message, strlen(message) + 1);
        error->code = code;
    }
    return code;
}

int pc_fail(struct pcollect_error *error, int code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    pc_vfail(error, code, format, args);
    va_end(args);
    return code;
}

int pc_fail_system(struct pcollect_error *error, int code, const char *format, ...)
{
    struct pcollect_error action;
    va_list args;
    va_start(args, format);
    pc_vfail(&action, code, format, args);
    va_end(args);
    return pc_fail(error, code == -EINVAL ? -EIO : code, "%s: %s", action.message, strerror(-code));
}

int pc_fail_at(struct pcollect_error *error, int code, const char *format, ...)
{
    struct pcollect_error place;
    va_list args;
    va_start(args, format);
    pc_vfail(&place, code, format, args);
    va_end(args);
    return error ? pc_fail(error, code, "%s: %s", place.message, error->message) : code;
}
