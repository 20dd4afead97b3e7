#include "lib/files/claim.h"

#include "lib/base/error.h"
#include "lib/base/file.h"
#include "lib/base/map.h"

#include <fcntl.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

/* Each thing that can be claimed has a range of bytes, and each owner one byte in every range. */
enum { OWNER_BITS = 22, RANGE_BITS = 39, OWNERS = 1 << OWNER_BITS };
enum { MOST_PAUSES = 200, PAUSE_NS = 1000000 };

/* What a range stands for, together with a name. */
enum role { FILE_ITSELF, NAME, MAKES_NUMBERED, IS_NUMBERED };

struct wish {
    off_t range, rival_range; /* where to lock, and where another owner's lock forbids that */
    const char *refusal;
};

static off_t range_of(enum role role, const char *name, size_t length)
{
    uint64_t key[] = {role, pc_hash(name, length)};
    uint64_t number = pc_hash(key, sizeof(key)) >> (64 - RANGE_BITS) | UINT64_C(1) << RANGE_BITS;
    return (off_t)(number << OWNER_BITS);
}

/* The first processes of two containers have the same pid, so the namespace counts too. The first
 * and last byte of a range are nobody's, so that there is always one on each side to ask about. */
unsigned pc_claim_owner(const void *address)
{
    struct stat namespace = {0};
    stat("/proc/self/ns/pid", &namespace);
    uint64_t key[] = {(uintptr_t)address, (uint64_t)getpid(), namespace.st_ino};
    return (unsigned)(1 + pc_hash(key, sizeof(key)) % (OWNERS - 2));
}

static void lock(int fd, short type, off_t offset)
{
    fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = type, .l_start = offset, .l_len = 1});
}

/* A longer lock is some other program's. */
static bool has_claim(int fd, off_t start, off_t length)
{
    struct flock found = {.l_type = F_WRLCK, .l_start = start, .l_len = length};
    return fcntl(fd, F_OFD_GETLK, &found) == 0 && found.l_type != F_UNLCK && found.l_len == 1;
}

static bool has_lower_rival(int fd, off_t range, off_t own)
{
    return has_claim(fd, range, own);
}

static bool has_rival(int fd, off_t range, off_t own)
{
    return has_lower_rival(fd, range, own) || has_claim(fd, range + own + 1, OWNERS - own - 1);
}

/* A directory takes only shared locks, so two runs that start at once can both get theirs. The one
 * with the higher byte then gives way, and the other waits for that. */
static bool take(int directory, const struct wish *wish, off_t own)
{
    if (has_rival(directory, wish->rival_range, own))
        return false;
    lock(directory, F_RDLCK, wish->range + own);
    for (int pauses = 0; has_rival(directory, wish->rival_range, own); pauses++) {
        if (pauses == MOST_PAUSES || has_lower_rival(directory, wish->rival_range, own))
            return false;
        nanosleep(&(struct timespec){.tv_nsec = PAUSE_NS}, NULL);
    }
    return true;
}

static bool file_has_rival(const struct pc_path *path, off_t own)
{
    int fd = path->exists ? pc_path_open(path, O_RDONLY | O_NONBLOCK, 0) : -1;
    bool found = fd >= 0 && has_rival(fd, range_of(FILE_ITSELF, "", 0), own);
    if (fd >= 0)
        close(fd);
    return found;
}

/* The length of STEM in a name STEM.NUMBER, or 0. */
static size_t numbered_stem(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot && dot[1] && !dot[1 + strspn(dot + 1, "0123456789")] ? (size_t)(dot - name) : 0;
}

int pc_claim_path(int *claim, const struct pc_path *path, unsigned flags, unsigned owner,
                  struct pcollect_error *error)
{
    char old[NAME_MAX + sizeof(".old")];
    const char *name = path->name, *in_use = "another run is using it";
    size_t length = strlen(name), stem = numbered_stem(name), count = 0;
    off_t own = owner, range = range_of(NAME, name, length);
    struct wish wishes[4];
    wishes[count++] = (struct wish){range, range, in_use};
    if (stem)
        wishes[count++] =
            (struct wish){range_of(IS_NUMBERED, name, stem), range_of(MAKES_NUMBERED, name, stem),
                          "another run moves its earlier files to that name"};
    if (flags & PC_CLAIM_NUMBERED)
        wishes[count++] = (struct wish){
            range_of(MAKES_NUMBERED, name, length), range_of(IS_NUMBERED, name, length),
            "another run is writing a file that has its name and a number"};
    if (flags & PC_CLAIM_OLD) {
        range = range_of(NAME, old, (size_t)snprintf(old, sizeof(old), "%s.old", name));
        wishes[count++] = (struct wish){range, range, "another run is writing its .old file"};
    }

    const char *refusal = file_has_rival(path, own) ? in_use : NULL;
    *claim = openat(path->directory, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (*claim < 0 && errno != EACCES)
        return pc_fail_system(error, -errno, "its directory cannot be opened");
    for (size_t i = 0; *claim >= 0 && !refusal && i < count; i++)
        refusal = take(*claim, &wishes[i], own) ? NULL : wishes[i].refusal;
    if (!refusal)
        return 0;
    pc_close(claim);
    return pc_fail(error, -EBUSY, "%s; choose another path, or wait for that run to end", refusal);
}

void pc_claim_open_file(int fd, unsigned owner)
{
    lock(fd, F_WRLCK, range_of(FILE_ITSELF, "", 0) + owner);
}

static int open_empty(const struct pc_path *path, mode_t mode, struct pcollect_error *error)
{
    bool regular = !path->exists || S_ISREG(path->status.st_mode);
    unsigned owner = pc_claim_owner(NULL);
    int claim = -1;
    int fd = regular && !path->kernel_link ? pc_claim_path(&claim, path, 0, owner, error) : 0;
    if (fd < 0)
        return fd;
    fd = pc_path_open(path, O_WRONLY, mode);
    if (fd >= 0 && regular)
        pc_claim_open_file(fd, owner);
    if (fd >= 0 && regular && ftruncate(fd, 0) < 0) {
        int code = -errno;
        close(fd);
        fd = code;
    }
    pc_close(&claim);
    return fd < 0 ? pc_path_refuse(error, fd) : fd;
}

int pc_create_file(const char *text, mode_t mode, struct pcollect_error *error)
{
    struct pc_path path;
    int result = pc_path_resolve(&path, text, error);
    if (result == 0)
        result = open_empty(&path, mode, error);
    pc_path_close(&path);
    return result < 0 ? pc_fail_at(error, result, "cannot write %s", text) : result;
}
