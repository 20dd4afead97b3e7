/* A module that can be unloaded. Each write to its parameter `poke` calls take_poke. */
#include <linux/module.h>

static atomic_t pokes;

static int take_poke(const char *text, const struct kernel_param *parameter)
{
    atomic_inc(&pokes);
    return 0;
}

static const struct kernel_param_ops poke_operations = {.set = take_poke};
module_param_cb(poke, &poke_operations, NULL, 0200);

MODULE_DESCRIPTION("A function to probe");
MODULE_LICENSE("Dual MIT/GPL");
