#include "plugins/outputs/shared/sheet.h"

#include <errno.h>
#include <stdlib.h>

static void free_kept(struct pc_kept_text *kept)
{
    pc_buffer_free(&kept->text);
    pc_arena_free(&kept->arena);
    free(kept);
}

void pc_sheet_free(struct pc_sheet *sheet)
{
    for (size_t i = 0; i < sheet->kept.count; i++)
        free_kept(sheet->kept.items[i]);
    free(sheet->kept.items);
    pc_map_free(&sheet->by_group);
    pc_buffer_free(&sheet->page);
}

static struct pc_kept_text *add_kept(struct pc_sheet *sheet, const char *group)
{
    size_t size = strlen(group) + 1;
    struct pc_kept_text *kept = calloc(1, sizeof(*kept) + size);
    if (!kept)
        return NULL;
    memcpy(kept->group, group, size);
    if (PC_RESERVE(&sheet->kept, sheet->kept.count + 1) < 0 ||
        pc_map_put_text(&sheet->by_group, kept->group, kept) < 0) {
        free(kept);
        return NULL;
    }
    kept->place = sheet->kept.count++;
    return sheet->kept.items[kept->place] = kept;
}

struct pc_kept_text *pc_sheet_kept(struct pc_sheet *sheet, const struct pcollect_counts *counts)
{
    const char *group = counts->group->name;
    struct pc_kept_text *kept = pc_map_get_text(&sheet->by_group, group) ?: add_kept(sheet, group);
    if (kept && kept->layout != counts->layout) {
        kept->layout = kept->text.length = 0;
        kept->text.failed = false;
        pc_arena_free(&kept->arena);
    }
    return kept;
}

void pc_sheet_forget(struct pc_sheet *sheet, struct pc_kept_text *kept)
{
    struct pc_kept_text *last = sheet->kept.items[--sheet->kept.count];
    last->place = kept->place;
    sheet->kept.items[last->place] = last;
    pc_map_remove(&sheet->by_group, kept->group, strlen(kept->group));
    free_kept(kept);
}

void pc_sheet_send(struct pc_sheet *sheet)
{
    struct pc_buffer *page = &sheet->page;
    int result = page->failed   ? -ENOMEM
                 : page->length ? sheet->stream->write(sheet->stream, page->data, page->length)
                                : 0;
    sheet->result = sheet->result ?: result;
    page->length = 0;
    page->failed = false;
}

int pc_sheet_finish(struct pc_sheet *sheet)
{
    pc_sheet_send(sheet);
    int result = sheet->result;
    sheet->result = 0;
    return result;
}
