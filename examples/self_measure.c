/* A thread that counts a region of its own code.
 *
 *     self_measure [EVENTS]
 */
#include <pcollect/self.h>
#include <stdio.h>

enum { PAGES = 100, LARGEST_PAGE = 64 * 1024 };

static volatile char pages[PAGES + 1][LARGEST_PAGE];

static void touch_pages(void)
{
    for (int i = 1; i <= PAGES; i++)
        pages[i][0] = 1;
}

int main(int argc, char **argv)
{
    const char *events = argc > 1 ? argv[1] : "task-clock, page-faults:u";
    struct pcollect_self *self;
    const struct pcollect_reading *readings;
    struct pcollect_error error;

    int count = pcollect_self_open(&self, events, NULL, &error);
    if (count >= 0)
        count = pcollect_self_read(self, &readings, &error); /* the region starts here */
    if (count >= 0) {
        touch_pages();
        count = pcollect_self_read(self, &readings, &error); /* all since the last read */
    }

    for (int i = 0; i < count; i++)
        printf("%s %.15g %s %s\n", readings[i].quantity->name, readings[i].value,
               readings[i].quantity->unit, pcollect_status_name(readings[i].status));
    if (count < 0)
        fprintf(stderr, "%s\n", error.message);
    pcollect_self_close(self);
    return count < 0;
}
