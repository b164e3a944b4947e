// Preloaded under Landlock's ABI 1, which refuses every rename across folders with EXDEV. PoCL and Triton fill
// their caches that way. This copies the file, as `mv` would, with no rights but the job's own.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static int plain_rename(int from_folder, const char *from, int to_folder, const char *to) {
    return syscall(SYS_renameat2, from_folder, from, to_folder, to, 0);
}

static int copy(int source, int folder, const char *name, mode_t mode) {
    int target = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (target < 0) return -1;
    ssize_t sent;
    while ((sent = sendfile(target, source, NULL, 1 << 30)) > 0) {}
    return close(target) || sent ? -1 : 0;
}

int renameat(int from_folder, const char *from, int to_folder, const char *to) {
    if (!plain_rename(from_folder, from, to_folder, to)) return 0;
    struct stat status;
    if (errno != EXDEV || fstatat(from_folder, from, &status, AT_SYMLINK_NOFOLLOW) || !S_ISREG(status.st_mode))
        return -1;
    int source = openat(from_folder, from, O_RDONLY | O_CLOEXEC);
    if (source < 0) return -1;
    // By way of a draft beside it, so that the target still appears whole or not at all.
    char draft[PATH_MAX + 32];
    snprintf(draft, sizeof draft, "%s.%ld~", to, syscall(SYS_gettid));
    int failed = copy(source, to_folder, draft, status.st_mode & 0777) || plain_rename(to_folder, draft, to_folder, to);
    int cause = errno;
    close(source);
    if (!failed) return unlinkat(from_folder, from, 0);
    unlinkat(to_folder, draft, 0);
    errno = cause;
    return -1;
}

int rename(const char *from, const char *to) { return renameat(AT_FDCWD, from, AT_FDCWD, to); }
