// Starts and ends one sandboxed job. It is C because confinement must be applied between fork and
// exec, where a threaded Python process cannot safely run code.
//
//   warden probe                      print the Landlock ABI version, and whether seccomp works
//   warden watch FD PROGRAM...        run PROGRAM; kill all that it started when it ends or FD closes
//   warden confine OPTION... -- PROGRAM...
//       -r PATH  readable     -w PATH  writable     -f BYTES  largest file
//       -u PATH  readable, but its folders cannot be listed
//       -l ABI   Landlock     -s       seccomp      -a        no address randomisation
//       -g       what a GPU's driver needs: unconnected local sockets, and anonymous files
//
// Built as a library, it does the same for a job that is forked and runs no new program: see parent.py.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#if defined(__x86_64__)
#define ARCHITECTURE AUDIT_ARCH_X86_64
#elif defined(__aarch64__)
#define ARCHITECTURE AUDIT_ARCH_AARCH64
#else
#error "the sandbox supports x86-64 and AArch64"
#endif

// Spelled out, because the system's headers may be older than its kernel.
enum { CREATE_RULESET = 444, ADD_RULE = 445, RESTRICT_SELF = 446, FIRST_RECENT_CALL = 424, FACCESSAT2 = 439 };
enum { EXECUTE = 1, WRITE_FILE = 2, READ_FILE = 4, READ_DIR = 8, TRUNCATE = 1 << 14, IOCTL_DEV = 1 << 15 };

static void fail(const char *what) {
    fprintf(stderr, "warden: %s: %s\n", what, strerror(errno));
    _exit(125);
}

static long landlock_version(void) { return syscall(CREATE_RULESET, NULL, 0, 1); }

static void allow_path(int ruleset, const char *path, uint64_t access) {
    struct __attribute__((packed)) { uint64_t access; int32_t fd; } rule = {access, open(path, O_PATH)};
    struct stat status;
    if (rule.fd < 0 || fstat(rule.fd, &status)) return;
    if (!S_ISDIR(status.st_mode)) rule.access &= EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE | IOCTL_DEV;
    if (syscall(ADD_RULE, ruleset, 1, &rule, 0)) fail(path);
    // A rule on /proc/self holds only while the folder stays open.
    if (strncmp(path, "/proc/self", strlen("/proc/self"))) close(rule.fd);
}

static void restrict_files(char **options, int version) {
    uint64_t all = (1 << (version >= 5 ? 16 : version >= 3 ? 15 : version == 2 ? 14 : 13)) - 1;
    struct { uint64_t files, network, scopes; } handled = {all, version >= 4 ? 3 : 0, version >= 6 ? 3 : 0};
    int ruleset = syscall(CREATE_RULESET, &handled, sizeof handled, 0);
    if (ruleset < 0) fail("Landlock");
    for (; strcmp(*options, "--"); options++) {
        if (!strcmp(*options, "-r")) allow_path(ruleset, *++options, EXECUTE | READ_FILE | READ_DIR);
        else if (!strcmp(*options, "-u")) allow_path(ruleset, *++options, EXECUTE | READ_FILE);
        else if (!strcmp(*options, "-w")) allow_path(ruleset, *++options, all);
    }
    if (syscall(RESTRICT_SELF, ruleset, 0)) fail("Landlock");
    close(ruleset);
}

static const int DENIED[] = {
    // The network.
    SYS_socket, SYS_socketpair, SYS_connect, SYS_accept, SYS_accept4,
    // Leaving the process group, by which the job is stopped and killed; or waking itself from a stop.
    SYS_setsid, SYS_setpgid, SYS_timer_create,
    // Other processes.
    SYS_ptrace, SYS_process_vm_readv, SYS_process_vm_writev, SYS_tkill, SYS_rt_sigqueueinfo,
    SYS_rt_tgsigqueueinfo, SYS_setpriority, SYS_sched_setscheduler, SYS_sched_setparam, SYS_sched_setattr,
    SYS_ioprio_set, SYS_perf_event_open, SYS_migrate_pages, SYS_move_pages,
    // Changes to files that Landlock does not cover.
    SYS_fchmod, SYS_fchmodat, SYS_fchown, SYS_fchownat, SYS_utimensat, SYS_truncate,
    SYS_setxattr, SYS_lsetxattr, SYS_fsetxattr, SYS_removexattr, SYS_lremovexattr, SYS_fremovexattr,
#ifdef SYS_chmod
    SYS_chmod, SYS_chown, SYS_lchown, SYS_utime, SYS_utimes, SYS_futimesat,
#endif
    // Memory that the supervisor cannot see, or that outlives the job.
    SYS_memfd_create, SYS_shmget, SYS_shmat, SYS_shmctl, SYS_msgget, SYS_msgsnd, SYS_msgrcv, SYS_msgctl,
    SYS_semget, SYS_semop, SYS_semtimedop, SYS_semctl, SYS_mq_open, SYS_mq_unlink,
    // The system.
    SYS_mount, SYS_umount2, SYS_pivot_root, SYS_chroot, SYS_unshare, SYS_setns, SYS_bpf, SYS_userfaultfd,
    SYS_keyctl, SYS_add_key, SYS_request_key, SYS_open_by_handle_at, SYS_syslog, SYS_fanotify_init,
};

static struct sock_filter filter[256];
static unsigned short filter_length;

static void emit(int code, uint32_t value, int if_true, int if_false) {
    filter[filter_length++] = (struct sock_filter){code, if_true, if_false, value};
}
static void load(size_t offset) { emit(BPF_LD | BPF_W | BPF_ABS, offset, 0, 0); }
static void skip(uint32_t value, int if_equal, int otherwise) { emit(BPF_JMP | BPF_JEQ, value, if_equal, otherwise); }
static void answer(uint32_t action) { emit(BPF_RET, action, 0, 0); }

// Decides `call` by whether one of its arguments is `one` or `other`.
static void decide_by_argument(int call, int argument, int one, int other, uint32_t if_so, uint32_t if_not) {
    skip(call, 0, 5);
    load(offsetof(struct seccomp_data, args[argument]));
    skip(one, 2, 0);
    skip(other, 1, 0);
    answer(if_not);
    answer(if_so);
}

// A socket that can reach nobody without `connect` or `accept`, which stay denied. A datagram one could.
static void allow_local_sockets(int call) {
    skip(call, 0, 8);
    load(offsetof(struct seccomp_data, args[0]));
    skip(AF_UNIX, 0, 4);
    load(offsetof(struct seccomp_data, args[1]));
    emit(BPF_ALU | BPF_AND | BPF_K, 0xf, 0, 0);
    skip(SOCK_STREAM, 2, 0);
    skip(SOCK_SEQPACKET, 1, 0);
    answer(SECCOMP_RET_ERRNO | EPERM);
    answer(SECCOMP_RET_ALLOW);
}

// Before ABI 3, Landlock guards only opening to write. O_TRUNC empties a file however it is opened.
static void truncate_only_for_writing(int call, int flags) {
    skip(call, 0, 6);
    load(offsetof(struct seccomp_data, args[flags]));
    emit(BPF_ALU | BPF_AND | BPF_K, O_TRUNC | O_ACCMODE, 0, 0);
    skip(O_TRUNC | O_RDONLY, 2, 0);
    skip(O_TRUNC | O_ACCMODE, 1, 0);
    answer(SECCOMP_RET_ALLOW);
    answer(SECCOMP_RET_ERRNO | EACCES);
}

static int restrict_calls(int for_gpu) {
    const uint32_t allow = SECCOMP_RET_ALLOW, deny = SECCOMP_RET_ERRNO | EPERM;
    load(offsetof(struct seccomp_data, arch));
    skip(ARCHITECTURE, 1, 0);
    answer(deny);
    load(offsetof(struct seccomp_data, nr));
    // Recent calls (io_uring, clone3, pidfd, and whatever comes next) look absent, so libc falls back.
    skip(FACCESSAT2, 2, 0);
    emit(BPF_JMP | BPF_JGE, FIRST_RECENT_CALL, 0, 1);
    answer(SECCOMP_RET_ERRNO | ENOSYS);
    // It would take disk space at once. Told that it is unsupported, libc writes the file instead.
    skip(SYS_fallocate, 0, 1);
    answer(SECCOMP_RET_ERRNO | EOPNOTSUPP);
    truncate_only_for_writing(SYS_openat, 2);
#ifdef SYS_open
    truncate_only_for_writing(SYS_open, 1);
#endif
    if (for_gpu) {
        allow_local_sockets(SYS_socket);
        allow_local_sockets(SYS_socketpair);
        skip(SYS_memfd_create, 0, 1);
        answer(allow);
    }
    for (size_t i = 0; i < sizeof DENIED / sizeof *DENIED; i++) {
        skip(DENIED[i], 0, 1);
        answer(deny);
    }
    decide_by_argument(SYS_kill, 0, 0, getpid(), allow, deny);
    decide_by_argument(SYS_tgkill, 0, 0, getpid(), allow, deny);
    decide_by_argument(SYS_prlimit64, 0, 0, getpid(), allow, deny);
    decide_by_argument(SYS_fcntl, 1, F_SETOWN, F_SETOWN_EX, deny, allow);
    decide_by_argument(SYS_ioctl, 1, FIOSETOWN, SIOCSPGRP, deny, allow);
    decide_by_argument(SYS_prctl, 0, PR_SET_PDEATHSIG, PR_SET_DUMPABLE, deny, allow);
    answer(allow);
    return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){filter_length, filter});
}

static void drop_capabilities(void) {
    struct { uint32_t version; int pid; } header = {0x20080522, 0};
    uint32_t none[6] = {0};
    if (syscall(SYS_capset, &header, none)) fail("dropping capabilities");
}

static void limit(int resource, rlim_t most) { setrlimit(resource, &(struct rlimit){most, most}); }

// Returns what follows the options.
char **warden_confine(char **options) {
    int landlock = 0, seccomp = 0, for_gpu = 0;
    char **at = options;
    for (; strcmp(*at, "--"); at++) {
        if (!strcmp(*at, "-l")) landlock = atoi(*++at);
        else if (!strcmp(*at, "-s")) seccomp = 1;
        else if (!strcmp(*at, "-g")) for_gpu = 1;
        else if (!strcmp(*at, "-a")) personality(ADDR_NO_RANDOMIZE);
        else if (!strcmp(*at, "-f")) limit(RLIMIT_FSIZE, strtoull(*++at, NULL, 10));
        else at++;
    }
    limit(RLIMIT_CORE, 0);
    limit(RLIMIT_NOFILE, 256);
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)) fail("no_new_privs");
    if (landlock) restrict_files(options, landlock);
    drop_capabilities();
    if (seccomp && restrict_calls(for_gpu)) fail("seccomp");
    return at + 1;
}

static void run(char **program) {
    execv(*program, program);
    fail(*program);
}

static sigset_t signals, before;

// Before the fork.
void warden_prepare(void) {
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGPIPE);
    sigprocmask(SIG_BLOCK, &signals, &before);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL, .sa_flags = SA_NOCLDSTOP}, NULL);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

// After it, in the job.
void warden_enter(int lifeline) {
    setpgid(0, 0);
    close(lifeline);
    sigprocmask(SIG_SETMASK, &before, NULL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

// After it, in the warden. Returns the job's status.
int warden_watch(int lifeline, pid_t job) {
    setpgid(job, job);
    // The supervisor sees the job's end as the end of its pipes, so hold no copy of them.
    for (int fd = 0; fd < 3; fd++) close(fd);
    struct pollfd events[] = {{lifeline, POLLIN, 0}, {signalfd(-1, &signals, 0), POLLIN, 0}};
    struct signalfd_siginfo received = {.ssi_signo = SIGCHLD};
    siginfo_t ended = {0};
    if (write(lifeline, &job, sizeof job) == sizeof job)
        while (received.ssi_signo == SIGCHLD && !ended.si_pid && poll(events, 2, -1) > 0 && !events[0].revents &&
               read(events[1].fd, &received, sizeof received) > 0)
            waitid(P_PID, job, &ended, WEXITED | WNOHANG | WNOWAIT);
    kill(-job, SIGKILL);
    int status = 0;
    waitpid(job, &status, 0);
    while (waitpid(-job, NULL, 0) > 0) {}
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static int watch(int lifeline, char **program) {
    warden_prepare();
    pid_t job = fork();
    if (job < 0) fail("fork");
    if (job == 0) {
        warden_enter(lifeline);
        run(program);
    }
    return warden_watch(lifeline, job);
}

int main(int argc, char **argv) {
    if (argc > 3 && !strcmp(argv[1], "watch")) return watch(atoi(argv[2]), argv + 3);
    if (argc > 3 && !strcmp(argv[1], "confine")) run(warden_confine(argv + 2));
    long version = landlock_version();
    printf("%ld %d\n", version, !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) && !restrict_calls(0));
    return 0;
}
