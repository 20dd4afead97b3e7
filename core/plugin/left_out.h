/* The bundled plugins that this build lacks. */
#ifndef CORE_PLUGIN_LEFT_OUT_H
#define CORE_PLUGIN_LEFT_OUT_H

/* Why a bundled plugin was not built, such as "it needs libzstd". NULL if it was built, or if there
 * is no such plugin. */
const char *pc_why_left_out(const char *name);

#endif
