#include "plugins/probe/follow.h"

#include "plugins/probe/version.h"

#include <stdio.h>
#include <sys/stat.h>

enum { MOST_VERSIONS = 64 };

static int add_forms(struct pc_probe *probe, struct pc_probe_version *version)
{
    int result = 0;
    if (version->sites.hooks_return && version->pinned >= 0 && !probe->reads_nesting) {
        probe->reads_nesting = true;
        pc_nesting_log_open(&probe->nesting);
    }
    for (size_t i = version->planned; result == 0 && i < version->form_count; i++)
        result = probe->follower->add_form(probe->follower, &version->forms[i].event);
    return result;
}

static void retire(struct pc_probe *probe, struct pc_probe_version **link)
{
    struct pc_probe_version *version = *link;
    for (size_t i = 0; i < version->form_count; i++)
        probe->follower->remove_form(probe->follower,
                                     i == 0 && version->planned ? NULL : &version->forms[i].event);
    *link = version->older;
    pc_version_free(probe, version);
}

/* Processes go on running a file that has been replaced, so its probe stays as long as they do. */
static void retire_unused(struct pc_probe *probe)
{
    size_t kept = 0;
    for (struct pc_probe_version **link = &probe->newest; *link;) {
        bool replaced = *link != probe->newest || *probe->unfollowed;
        if (replaced && pc_file_is_unused((*link)->pinned)) {
            retire(probe, link);
        } else if (++kept > MOST_VERSIONS) {
            probe->forgotten = "its file has been replaced more than 64 times, and the oldest may "
                               "still be running";
            retire(probe, link);
        } else {
            link = &(*link)->older;
        }
    }
}

static int note_missing_fields(const struct pc_probe *probe, struct pc_probe_sites *sites)
{
    for (size_t i = 0; i < PC_PROBE_FIELDS; i++)
        if (probe->types[i] && !sites->types[i])
            return pc_sites_note_flaw(sites, "its code was replaced by some that lacks a field");
    return 0;
}

/* Takes over `version`, which has been found with this result. */
static void move_to(struct pc_probe *probe, struct pc_probe_version *version, int fd, int result)
{
    if (result == 0)
        result = note_missing_fields(probe, &version->sites) ?: pc_version_arm(probe, version, fd);
    if (result < 0) {
        pc_version_free(probe, version);
    } else {
        version->older = probe->newest;
        probe->newest = version;
        if ((result = add_forms(probe, version)) < 0)
            retire(probe, &probe->newest);
    }
    *probe->unfollowed = '\0';
    if (result < 0)
        snprintf(probe->unfollowed, sizeof(probe->unfollowed),
                 "%.900s was replaced, and the probe cannot be put on the new one",
                 *probe->module ? probe->module : probe->file.path);
}

/* The old offsets would be those of other instructions, and the old ones would be run there. */
static void on_overwritten(struct pc_file_listener *listener)
{
    struct pc_probe *probe = (struct pc_probe *)listener;
    if (probe->newest && !*probe->unfollowed)
        retire(probe, &probe->newest);
    snprintf(probe->unfollowed, sizeof(probe->unfollowed), "%.900s is being overwritten",
             probe->file.path);
}

static bool is_on(const struct pc_probe_version *version, int fd)
{
    struct stat probed, new;
    return fstat(version->pinned, &probed) == 0 && fstat(fd, &new) == 0 &&
           probed.st_dev == new.st_dev &&probed.st_ino == new.st_ino;
}

static void on_replaced(struct pc_file_listener *listener, int fd, bool unused)
{
    struct pc_probe *probe = (struct pc_probe *)listener;
    struct pc_probe_version *version = NULL, **link = &probe->newest;
    char reason[1024];
    /* An older file has been put back, and has had its probe all along. */
    while (*link && !is_on(*link, fd))
        link = &(*link)->older;
    if ((version = *link)) {
        *link = version->older;
        version->older = probe->newest;
        probe->newest = version;
        *probe->unfollowed = '\0';
        return;
    }
    int result = fd < 0 ? fd : pc_version_find(probe, fd, &version);
    move_to(probe, version, fd, result);
    snprintf(reason, sizeof(reason),
             "%.900s was replaced, and may have run before the probe followed", probe->file.path);
    if (!unused)
        probe->follower->missed(probe->follower, reason);
}

static uint64_t module_load(const struct pc_probe *probe)
{
    char path[128];
    struct stat status;
    snprintf(path, sizeof(path), "/sys/module/%s", probe->module);
    return stat(path, &status) == 0 ? status.st_ino : 0;
}

/* The kernel itself puts a dynamic event back on each function that it was given by name. */
static bool has_come_back(const struct pc_probe *probe, const struct pc_probe_sites *found)
{
    const struct pc_probe_sites *old = probe->newest ? &probe->newest->sites : NULL;
    bool same = probe->dynamic && old && old->list.count == found->list.count;
    for (size_t i = 0; same && i < found->list.count; i++)
        same = found->list.items[i].symbol && old->list.items[i].symbol &&
               strcmp(found->list.items[i].symbol, old->list.items[i].symbol) == 0;
    return same;
}

static void follow_module(struct pc_probe *probe)
{
    struct pc_probe_version *version = NULL;
    uint64_t load = module_load(probe);
    if (!load || load == probe->module_load)
        return;
    int result = probe->spec.function ? pc_version_find(probe, -1, &version) : -ENOENT;
    pc_functions_free(&probe->probes->functions);
    /* A module that is still being loaded has no symbols yet, so it is tried again. */
    if (result == 0)
        probe->module_load = load;
    if (result == 0 && has_come_back(probe, &version->sites)) {
        *probe->unfollowed = '\0';
        pc_version_free(probe, version);
        return;
    }
    if (result == 0 && probe->newest)
        retire(probe, &probe->newest);
    move_to(probe, version, -1, result);
    probe->follower->missed(
        probe->follower, "its module was loaded again, and may have run before the probe followed");
}

static const char *missed_in_kernel(struct pc_probe *probe, struct pc_probe_version *version)
{
    uint64_t before = version->misses;
    if (!probe->dynamic)
        return probe->spec.on_return ? pc_return_balance_look(&version->balance) : NULL;
    if (pc_dynamic_event_misses(&probe->probes->dynamic_events, version->name, &version->misses) <
        0)
        return "the kernel's count of missed hits cannot be read";
    if (version->misses == before || !version->misses)
        return NULL;
    return probe->spec.on_return
               ? "the kernel missed returns: over 4,096 calls were under way at once, or they came "
                 "while it handled another probe"
               : "the kernel missed hits that came while it handled another probe";
}

static void tell(struct pc_probe *probe, const char *reason)
{
    if (reason && *reason)
        probe->follower->missed(probe->follower, reason);
}

void pc_probe_look(struct pc_probe *probe)
{
    if (!probe->follower)
        return;
    if (probe->listener.watch) {
        pc_file_watch_look(probe->listener.watch);
        retire_unused(probe);
    }
    if (*probe->module)
        follow_module(probe);
    tell(probe, probe->unfollowed);
    tell(probe, probe->forgotten);
    for (struct pc_probe_version *version = probe->newest; version; version = version->older) {
        tell(probe, version->sites.flaw);
        if (probe->spec.kind == PC_KPROBE)
            tell(probe, missed_in_kernel(probe, version));
    }
    if (probe->reads_nesting)
        tell(probe, pc_nesting_log_look(&probe->nesting));
}

int pc_probe_follow(struct pc_probe *probe, struct pcollect_follower *follower)
{
    struct pc_probes *probes = probe->probes;
    probe->follower = follower;
    probe->listener =
        (struct pc_file_listener){.overwritten = on_overwritten, .replaced = on_replaced};
    snprintf(probe->module, sizeof(probe->module), "%s", probe->newest->sites.module ?: "");
    probe->module_load = *probe->module ? module_load(probe) : 0;
    pc_functions_free(&probes->functions);
    int result = add_forms(probe, probe->newest);
    if (result == 0 && probe->newest->pinned >= 0)
        result = pc_file_listen(probes->host, &probes->watches, &probe->file, probe->newest->pinned,
                                &probe->listener);
    return result;
}
