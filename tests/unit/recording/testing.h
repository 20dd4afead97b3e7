#ifndef TESTS_RECORDING_TESTING_H
#define TESTS_RECORDING_TESTING_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include "lib/base/vector.h"
#include "lib/recording/record.h"
#include "lib/recording/record_build.h"

#include <cmocka.h>
#include <errno.h>

/* A capture with one event, whose id is 1. Set the attr. */
struct lone_event {
    struct perf_event_attr attr;
    struct pcollect_capture_event event;
    const struct pcollect_capture_event *list;
    struct pcollect_capture_id id;
    struct pcollect_capture capture;
};

static inline const struct pcollect_capture *capture_of(struct lone_event *lone)
{
    lone->event.attr = &lone->attr;
    lone->list = &lone->event;
    lone->id = (struct pcollect_capture_id){1, &lone->event};
    lone->capture = (struct pcollect_capture){
        .events = &lone->list, .event_count = 1, .ids = &lone->id, .id_count = 1};
    return &lone->capture;
}

#endif
