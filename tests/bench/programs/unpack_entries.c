/* unpack_entries BUNDLE FOLDER: writes each entry's binary and fallback to files that are named for its
 * sources and options, so that the entries of two devices can be compared. */
#include "base/file.h"
#include "cache/entry.h"
#include "store/store.h"

static bool write_part(const char *folder, const entry *stored, const char *extension, span content)
{
    buffer path = {0};
    buffer_format(&path, "%s/%s-%s.%s", folder, digest_to_hex(digest_of(stored->ingredients)).text,
                  digest_to_hex(digest_of(stored->options)).text, extension);
    bool written = !path.failed && file_ensure(path.data, content) == 0;
    buffer_free(&path);
    return written;
}

static bool unpack(void *folder, const store_item *item)
{
    entry stored;
    return !entry_read(item->value, &stored) || (write_part(folder, &stored, "binary", stored.binary) &&
                                                 write_part(folder, &stored, "fallback", stored.fallback));
}

int main(int argc, char **argv)
{
    store *bundle = argc == 3 ? store_open_bundle(argv[1]) : NULL;
    bool done = bundle && store_each(bundle, unpack, argv[2], NULL);
    store_close(bundle);
    return !done;
}
