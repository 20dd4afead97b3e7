/* Every function of GnuTLS that libmicrohttpd names leads here, in a static command that has no
 * TLS. The library calls one as it starts, and the others only when it is asked for TLS. */
enum { GNUTLS_E_UNIMPLEMENTED_FEATURE = -1250 };

int pc_without_gnutls(void);

int pc_without_gnutls(void)
{
    return GNUTLS_E_UNIMPLEMENTED_FEATURE;
}
