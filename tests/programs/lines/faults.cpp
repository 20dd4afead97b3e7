/* Takes a known number of page faults on each of a few lines, most of them in inlined functions. */
#include "touch.h"

#include <sys/mman.h>

namespace pages {

__attribute__((always_inline)) inline void visit(Walker<char> &walker, int count)
{
    for (int i = 0; i < count; i++)
        walker.touch(); // visit
}

__attribute__((noinline)) void work(char *memory, int count)
{
    Walker<char> walker{memory};
    visit(walker, 3 * count); // first
    for (int i = 0; i < count; i++)
        walker.next[(long)(5 * count + i) * 65536] = 2; // direct
    visit(walker, 2 * count); // second
}

} // namespace pages

__attribute__((always_inline)) inline void start(char *memory, int count)
{
    pages::work(memory, count); // start
}

int main(int argc, char **)
{
    const long size = 1000L * 65536;
    void *memory = mmap(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, size, MADV_NOHUGEPAGE);
    start((char *)memory, 100 * argc); // main
    return munmap(memory, size);
}
