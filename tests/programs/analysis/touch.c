/* Built twice, into libraries that differ in nothing but this function's name. */
__attribute__((noinline)) static void INNER(volatile char *page)
{
    *page = 1;
}

__attribute__((visibility("default"))) void touch(volatile char *page);

void touch(volatile char *page)
{
    INNER(page);
}
