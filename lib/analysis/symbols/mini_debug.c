#include "lib/analysis/symbols/mini_debug.h"

#include "lib/analysis/symbols/elf_table.h"

#include <lzma.h>

enum { LARGEST_IMAGE = 256 << 20, MOST_DECODER_MEMORY = 128 << 20, STEP = 64 << 10 };

static bool unpack(const void *packed, size_t size, size_t most, struct pc_buffer *image)
{
    lzma_stream stream = {.next_in = packed, .avail_in = size};
    lzma_ret result = lzma_stream_decoder(&stream, MOST_DECODER_MEMORY, 0);
    while (result == LZMA_OK && image->length < most &&
           (stream.next_out = (uint8_t *)pc_buffer_reserve(image, STEP))) {
        stream.avail_out = STEP;
        result = lzma_code(&stream, LZMA_FINISH);
        image->length += STEP - stream.avail_out;
    }
    lzma_end(&stream);
    image->failed |= result == LZMA_MEM_ERROR;
    return result == LZMA_STREAM_END;
}

void pc_mini_debug_info_add(const void *packed, size_t size, struct pc_symbols *table)
{
    struct pc_buffer image = {0};
    struct pc_elf file;
    if (!unpack(packed, size, table->most_bytes ?: LARGEST_IMAGE, &image)) {
        table->too_large |= table->most_bytes && image.length >= table->most_bytes;
        table->out_of_memory |= image.failed;
        pc_buffer_free(&image);
        return;
    }
    if (pc_elf_adopt_image(&file, image.data, image.length) == 0) {
        file.most_bytes = table->most_bytes;
        pc_elf_add_symbols(&file, SHT_SYMTAB, table);
    }
    pc_elf_close(&file);
    table->out_of_memory |= file.out_of_memory;
}

void pc_elf_add_mini_debug_info(struct pc_elf *file, struct pc_symbols *table)
{
    GElf_Shdr header;
    const Elf_Data *data = pc_elf_data(file, pc_elf_section(file, ".gnu_debugdata", &header));
    if (data && data->d_buf)
        pc_mini_debug_info_add(data->d_buf, data->d_size, table);
}
