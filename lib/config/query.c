/* Reading a config back, for a host that adds to what its user wrote. */
#include "lib/config/model.h"
#include "lib/config/values.h"

static const struct pc_value *find_value(const struct pcollect_config *config, const char *section,
                                         const char *key)
{
    enum pc_section_kind kind;
    const char *name;
    if (!config || !section || !key || pc_parse_header(section, &kind, &name, NULL) < 0)
        return NULL;
    return pc_section_value(pc_config_find(config, kind, name), key);
}

const char *pcollect_config_get(const struct pcollect_config *config, const char *section,
                                const char *key)
{
    const struct pc_value *value = find_value(config, section, key);
    return value ? value->text : NULL;
}

int pcollect_config_interval(const struct pcollect_config *config, uint64_t *interval_ns,
                             struct pcollect_error *error)
{
    const struct pc_value *value = find_value(config, "collect", "interval");
    *interval_ns = 0;
    if (!value)
        return 0;
    int result =
        pc_parse_value(PCOLLECT_OPTION_DURATION, NULL, value->key, value->text, interval_ns, error);
    return pc_blame(error, result, value->origin);
}
