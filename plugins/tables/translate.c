#include "plugins/tables/translate.h"

#include "lib/base/ascii.h"
#include "lib/base/number.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { FIXED_UNCORE_EVENT = 0xff, EXTENDED_SELECT_BIT = 21 };

/* Units whose PMU is not simply their name in lower case. */
static const char unit_names[][2][12] = {
    {"cbo", "cbox"},         {"sbo", "sbox"},         {"qpi ll", "qpi"},
    {"upi ll", "upi"},       {"imph-u", "arb"},       {"imc_dclk", "imc"},
    {"l3pmc", "amd_l3"},     {"dfpmc", "amd_df"},     {"umcpmc", "amd_umc"},
    {"cpu-m-cf", "cpum_cf"}, {"cpu-m-sf", "cpum_sf"}, {"pai-crypto", "pai_crypto"},
    {"pai-ext", "pai_ext"},
};

/* Fields that are one term each. */
static const char plain_fields[][2][12] = {
    {"Invert", "inv"},        {"EdgeDetect", "edge"},       {"AnyThread", "any"},
    {"Equal", "eq"},          {"PortMask", "ch_mask"},      {"FCMask", "fc_mask"},
    {"NodeType", "type"},     {"EventidCode", "eventid"},   {"ConfigCode", "config"},
    {"SliceId", "sliceid"},   {"EnAllCores", "enallcores"}, {"EnAllSlices", "enallslices"},
    {"RdWrMask", "rdwrmask"}, {"ThreadMask", "threadmask"},
};

/* Intel's tables give no usable code for these events of its fixed counters, and not all say
 * which counter an event is on. */
static const struct {
    char name[32];
    uint8_t code, umask;
} fixed_events[] = {
    {"inst_retired.any", 0xc0, 0},        {"cpu_clk_unhalted.thread", 0x3c, 0},
    {"cpu_clk_unhalted.core", 0x3c, 0},   {"cpu_clk_unhalted.thread_any", 0x3c, 0},
    {"cpu_clk_unhalted.ref", 0x00, 0x03},
};

/* Nor for free-running counters, which the kernel numbers by what they count. */
static const struct {
    char part[16];
    uint8_t umask;
} free_running_events[] = {
    {"clockticks", 0x10}, {"total", 0x10},         {"bandwidth_in", 0x20},
    {"rdcas", 0x20},      {"bandwidth_out", 0x30}, {"wrcas", 0x30},
};

struct translation {
    struct pc_pmus *pmus;
    const struct pc_table_event *event;
    const char *pmu;
    struct pc_buffer *text;
    const char *bad_field; /* the first that is no number */
};

static bool is_free_running(const struct pc_table_event *event)
{
    return strcmp(pc_table_field(event, "CounterType"), "FREERUN") == 0;
}

static const char *socket_clock(struct pc_pmus *pmus)
{
    return pc_pmus_match(pmus, "uncore_cncu").count    ? "uncore_cncu"
           : pc_pmus_match(pmus, "uncore_clock").count ? "uncore_clock"
                                                       : "uncore_cbox_0";
}

const char *pc_table_unit(struct pc_pmus *pmus, const struct pc_table_event *event)
{
    const char *written = pc_table_field(event, "Unit");
    if (!*written || pc_same_word(written, "core") || pc_same_word(written, "cpu"))
        return event->table->core;
    for (size_t i = 0; i < PC_COUNT(unit_names); i++)
        if (pc_same_word(written, unit_names[i][0]))
            return unit_names[i][1];
    if (pc_is_among(written, strlen(written), "NCU SANTA", ' '))
        return socket_clock(pmus);
    char *unit = pc_table_lower(&pmus->arena, written), *comma = unit ? strchr(unit, ',') : NULL;
    const char *controller = strstr(event->name, "_mc");
    if (comma) /* "hisi_sccl,ddrc" is hisi_sccl1_ddrc0 and its like */
        unit = pc_arena_printf(&pmus->arena, "%.*s*_%s*", (int)(comma - unit), unit, comma + 1);
    else if (unit && is_free_running(event))
        unit = pc_arena_printf(&pmus->arena, "%s_free_running%s%.1s", unit, controller ? "_" : "",
                               controller ? controller + strlen("_mc") : "");
    if (!unit)
        pmus->error = -ENOMEM;
    return unit;
}

/* A field's number, or the first of several. 0 if there is no such field. */
static uint64_t number_of(struct translation *translation, const char *key)
{
    const cJSON *item = pc_table_item(translation->event, key);
    if (cJSON_IsArray(item))
        item = item->child;
    if (!item || cJSON_IsNull(item) || cJSON_IsBool(item))
        return (uint64_t)cJSON_IsTrue(item);
    const char *text = cJSON_GetStringValue(item) ?: "no number";
    char first[32];
    text += strspn(text, " ");
    if (cJSON_IsNumber(item))
        snprintf(first, sizeof(first), "%.15g", item->valuedouble);
    else
        snprintf(first, sizeof(first), "%.*s", (int)strcspn(text, ", "), text);
    uint64_t number = 0;
    if (*first && strcmp(first, "null") != 0 && pc_parse_u64(first, &number) < 0)
        translation->bad_field = translation->bad_field ?: key;
    return number;
}

static void add_term(struct translation *translation, const char *name, uint64_t value)
{
    if (value)
        pc_buffer_printf(translation->text, "%s=%#" PRIx64 ",", name, value);
}

static bool has_format(const struct translation *translation, const char *name)
{
    return pc_pmu_file(translation->pmus, translation->pmu, "format/%s", name);
}

static void find_free_running(struct translation *translation, uint64_t *code, uint64_t *umask)
{
    const char *name = translation->event->name, *port = strstr(name, ".part");
    for (size_t i = 0; i < PC_COUNT(free_running_events); i++) {
        if (strstr(name, free_running_events[i].part)) {
            *code = FIXED_UNCORE_EVENT;
            *umask = free_running_events[i].umask +
                     (port ? strtoul(port + strlen(".part"), NULL, 10) : 0);
            return;
        }
    }
    translation->bad_field = "CounterType";
}

static void add_selector(struct translation *translation)
{
    const struct pc_table_event *event = translation->event;
    const char *counter = pc_table_field(event, "Counter");
    uint64_t code = number_of(translation, "EventCode");
    uint64_t umask = number_of(translation, "UMask");
    /* The extension covers the same bits as these two masks. Linux's tables have it in the umask.
     */
    if (number_of(translation, "PortMask") || number_of(translation, "FCMask"))
        umask &= 0xff;
    else
        umask |= number_of(translation, "UMaskExt") << 8;
    if (is_free_running(event))
        find_free_running(translation, &code, &umask);
    if (pc_same_word(counter, "fixed")) {
        code = FIXED_UNCORE_EVENT;
        umask = 0;
    }
    for (size_t i = 0; i < PC_COUNT(fixed_events); i++) {
        if (strcmp(event->name, fixed_events[i].name) == 0) {
            code = fixed_events[i].code;
            umask = fixed_events[i].umask;
        }
    }
    add_term(translation, has_format(translation, "event") ? "event" : "config", code);
    /* Older power units call the top two bits occ_sel, and have no others. */
    if (!has_format(translation, "umask") && has_format(translation, "occ_sel") && !(umask & 0x3f))
        add_term(translation, "occ_sel", umask >> 6);
    else
        add_term(translation, "umask", umask);
}

/* The term for the extra register that some Intel events are programmed through. */
static const char *register_term(uint64_t index)
{
    if (index == 0x1a6 || index == 0x1a7 || (index >= 0x3e0 && index <= 0x3e3))
        return "offcore_rsp";
    return index == 0x3f6 ? "ldlat" : index == 0x3f7 ? "frontend" : NULL;
}

int pc_table_terms(struct pc_pmus *pmus, const struct pc_table_event *event, const char *pmu,
                   struct pc_buffer *text)
{
    struct translation translation = {pmus, event, pmu, text, NULL};
    add_selector(&translation);
    /* Not every unit that has this bit shows it in its format. */
    add_term(&translation, "config", number_of(&translation, "ExtSel") << EXTENDED_SELECT_BIT);
    add_term(&translation, has_format(&translation, "thresh") ? "thresh" : "cmask",
             number_of(&translation, "CounterMask"));
    for (size_t i = 0; i < PC_COUNT(plain_fields); i++)
        add_term(&translation, plain_fields[i][1], number_of(&translation, plain_fields[i][0]));

    uint64_t index = number_of(&translation, "MSRIndex");
    if (register_term(index))
        add_term(&translation, register_term(index), number_of(&translation, "MSRValue"));
    else if (index)
        translation.bad_field = "MSRIndex";

    const char *filter = pc_table_field(event, "Filter");
    if (strchr(filter, '='))
        pc_buffer_text(text, filter);
    else if (strcmp(filter, "Filter1") == 0) /* the second filter register */
        add_term(&translation, "config1", number_of(&translation, "FILTER_VALUE") << 32);
    if (translation.bad_field)
        return pmus->host->fail(pmus->host, -ENODEV, "%s: the %s of '%s' is not understood",
                                event->table->path, translation.bad_field, event->name);
    return pc_buffer_string(text) ? 0 : -ENOMEM;
}
