/* Takes the place of GnuTLS in a static command. See WithoutTls.cmake. */
#include <microhttpd.h>

enum { GNUTLS_UNIMPLEMENTED_FEATURE = -1250 };

int pc_refuse_tls(void);
enum MHD_Result library_supports(enum MHD_FEATURE) __asm__("__real_MHD_is_feature_supported");
enum MHD_Result command_supports(enum MHD_FEATURE) __asm__("__wrap_MHD_is_feature_supported");

int pc_refuse_tls(void)
{
    return GNUTLS_UNIMPLEMENTED_FEATURE;
}

enum MHD_Result command_supports(enum MHD_FEATURE feature)
{
    return feature == MHD_FEATURE_TLS ? MHD_NO : library_supports(feature);
}
