/* Telling a network file system from a local one. */
#include "base/file.h"

#include <stdio.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

enum { FUSE = 0x65735546 };

/* Other machines may write to these file systems, and need not see this machine's locks or its writes in
 * order. */
static const uint32_t network_types[] = {
    0x00006969, /* NFS */
    0x0000517B, /* SMB */
    0xFF534D42, /* CIFS */
    0xFE534D42, /* SMB2 */
    0x00C36400, /* Ceph */
    0x0BD00BD0, /* Lustre */
    0x47504653, /* GPFS */
    0x19830326, /* BeeGFS */
    0xAAD7AAEA, /* PanFS */
    0x5346414F, /* OpenAFS */
    0x6B414653, /* kAFS */
    0x73757245, /* Coda */
    0x01021997, /* 9P */
    0x01161970, /* GFS2 */
    0x7461636F, /* OCFS2 */
    0x786F4256, /* VirtualBox shared folders */
};

/* FUSE serves remote storage such as sshfs and S3 buckets, but also local disks and the root file systems of
 * rootless containers. Only the mount's subtype tells them apart. */
static bool is_local_fuse(dev_t device)
{
    char number[32];
    snprintf(number, sizeof number, " %u:%u ", major(device), minor(device));
    buffer mounts = {0};
    file_read("/proc/self/mountinfo", 64 << 20, &mounts);
    bool local = false;
    for (span rest = buffer_span(&mounts), line; !local && span_split(&rest, '\n', &line);)
        local = span_contains(line, number) &&
                (span_contains(line, " - fuse.fuse-overlayfs ") || span_contains(line, " - fuseblk "));
    buffer_free(&mounts);
    return local;
}

bool folder_is_on_network(const char *path)
{
    struct stat status;
    struct statfs system;
    if (statfs(path, &system) != 0)
        return false;
    for (size_t i = 0; i < LENGTH(network_types); i++)
        if ((uint32_t)system.f_type == network_types[i])
            return true;
    return system.f_type == FUSE && !(stat(path, &status) == 0 && is_local_fuse(status.st_dev));
}
