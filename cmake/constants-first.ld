/* Puts constants and unwind tables beside the symbol tables, in the read-only segment that comes
 * before the code. GNU ld would give them one of their own, after it. */
SECTIONS
{
  .rodata : { *(.rodata .rodata.*) }
  .eh_frame_hdr : { *(.eh_frame_hdr) }
  .eh_frame : { KEEP(*(.eh_frame)) }
}
INSERT AFTER .dynstr;
