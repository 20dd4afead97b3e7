/* Three functions that each take a known number of page faults, and time in proportion. `render`
 * is the hottest in both builds, and `parse` is the one that changes. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define SEPARATE __attribute__((noinline))

enum { STEPS_FOR_A_FAULT = 20000 };

#ifdef SLOWER
enum { PARSE_FAULTS = 900 };
__asm__(".pushsection .text\n.skip 5000\n.popsection");
static void save(void) __asm__("save.isra.0"); /* as a compiler names its own copies */
#else
enum { PARSE_FAULTS = 300 };
#endif

static char *page;
static size_t page_size;
static volatile unsigned long result;

#define WORK(faults)                                                                               \
    for (int fault = 0; fault < (faults); fault++) {                                               \
        unsigned long value = result;                                                              \
        for (int step = 0; step < STEPS_FOR_A_FAULT; step++)                                       \
            value = (value ^ value >> 7) * 2654435761u + 1;                                        \
        result = value;                                                                            \
        *(volatile char *)page = 1;                                                                \
        madvise(page, page_size, MADV_DONTNEED);                                                   \
    }

SEPARATE static void parse(void){WORK(PARSE_FAULTS)}

SEPARATE static void render(void){WORK(1000)}

SEPARATE static void save(void){WORK(200)}

SEPARATE static void handle_request(void)
{
    parse();
    render();
}

int main(void)
{
    page_size = (size_t)getpagesize();
    page = mmap(NULL, page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        return EXIT_FAILURE;
    handle_request();
    save();
    return 0;
}
