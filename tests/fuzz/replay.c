/* Stands in for libFuzzer: gives the target each file that is named. */
#include "lib/base/file.h"
#include "tests/fuzz/harness.h"

#include <fcntl.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    REQUIRE(argc > 1);
    for (int i = 1; i < argc; i++) {
        struct pc_buffer input = {0};
        fprintf(stderr, "%s\n", argv[i]);
        REQUIRE(pc_read_file(AT_FDCWD, argv[i], &input, SIZE_MAX) == 0);
        LLVMFuzzerTestOneInput((const uint8_t *)input.data, input.length);
        pc_buffer_free(&input);
    }
    return 0;
}
