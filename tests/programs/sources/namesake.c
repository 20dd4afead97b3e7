void call_namesake(void);

/* probed.c has a function of this name too. */
__attribute__((noinline, used)) static void step(void)
{
    __asm__ volatile("nop");
}

void call_namesake(void)
{
    void (*volatile call)(void) = step;
    call();
}
