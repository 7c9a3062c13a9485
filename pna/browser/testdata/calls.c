/* Makes system calls at random, and prints all that each one answers. */
#include <stdio.h>
#include <string.h>
#include <wasi/api.h>

static unsigned roll(unsigned sides) {
    unsigned char bytes[3];
    (void)__wasi_random_get(bytes, sizeof bytes);
    return (bytes[0] | bytes[1] << 8 | bytes[2] << 16) % sides;
}

#define PICK(list) list[roll(sizeof list / sizeof *list)]

static const char *paths[] = {
    ".task/tmp/a", ".task/tmp/a", ".task/tmp/b", ".task/tmp/d", ".task/tmp/d", ".task/tmp/d/", ".task/tmp/d/a", ".task/tmp/d/e",
    ".task/tmp/a/x", ".task/tmp", ".task", ".task/input", ".task/none", ".task/tmp/../input", ".task/tmp/\xc3\xa9", ".task/tmp/\xff",
    ".", "./", "", "..", "/a.txt", "a.txt", "a.txt/", "a.txt/x", "sub", "sub/b.txt", "none", "none/x", "a", "b", "d", "e", "tmp/a",
};
static const long long offsets[] = {0, 0, 1, 5, 70, -1, -200};
static const int rights[] = {0, 2, 2, 64, 66, 66};
static const int open_flags[] = {0, 0, 0, 0, 1, 1, 1, 9, 5, 8, 2, 2, 3, 4};

static _Alignas(8) unsigned char answer[200];

static int some_fd(void) { return roll(8) ? 3 + roll(7) : 0; }
static int some_dir(void) { return roll(4) ? 3 : some_fd(); }

static void list(int fd) {
    __wasi_dircookie_t cookie = 0;
    for (int round = 0; round < 3; round++) {
        __wasi_size_t used = 0, size = 20 + roll(100);
        int error = __wasi_fd_readdir(fd, answer, size, cookie, &used);
        printf("[%d %lu", error, used);
        for (unsigned i = 0; i < used; i++) printf(" %x", answer[i]);
        if (error) return;
        cookie += roll(5) - 1;
    }
}

static int poll_some(int fd) {
    __wasi_subscription_t asked[2] = {{7, {roll(4), {.fd_read = {fd}}}}, {9, {0, {.clock = {1, 1000 * roll(3), 0, roll(8) == 0}}}}};
    int error = __wasi_poll_oneoff(asked, (void *)answer, 2, (void *)(answer + 64));
    if (error) memset(answer, 0, sizeof answer);
    return error;
}

static int call(int which, int fd, int dir, const char *path, const char *other, long long offset) {
    __wasi_iovec_t in[] = {{answer + 8, roll(4)}, {answer + 16, roll(30)}};
    __wasi_ciovec_t out[] = {{(void *)"xyz", roll(4)}, {(void *)"0123456789", roll(11)}};
    void *result = answer;
    switch (which) {
    case 0: case 1: case 2: case 3: {
        int flags = PICK(open_flags), base = PICK(rights);
        printf("flags %d rights %d", flags, base);
        return __wasi_path_open(dir, roll(2), path, flags, base, 0, roll(4) == 0, result);
    }
    case 4: return fd > 3 ? __wasi_fd_close(fd) : 0;
    case 5: return __wasi_fd_read(fd, in, 2, result);
    case 6: return __wasi_fd_pread(fd, in, 2, offset, result);
    case 7: return __wasi_fd_write(fd, out, 2, result);
    case 8: return __wasi_fd_pwrite(fd, out, 2, offset, result);
    case 9: return __wasi_fd_seek(fd, offset, roll(4), result);
    case 10: return __wasi_fd_tell(fd, result);
    case 11: return __wasi_fd_fdstat_get(fd, result);
    case 12: return __wasi_fd_fdstat_set_flags(fd, roll(6));
    case 13: return __wasi_fd_filestat_get(fd, result);
    case 14: return __wasi_fd_filestat_set_size(fd, offset);
    case 15: return fd ? __wasi_fd_filestat_set_times(fd, 0, 0, roll(16)) : 0;
    case 16: return __wasi_fd_allocate(fd, offset, roll(9));
    case 17: return __wasi_fd_advise(fd, 0, 0, roll(7)) + __wasi_fd_sync(fd) + __wasi_fd_datasync(fd);
    case 18: return __wasi_fd_prestat_get(fd, result) + __wasi_fd_prestat_dir_name(fd, answer + 8, roll(3));
    case 19: return __wasi_fd_renumber(fd, fd + 1 + roll(2));
    case 20: list(fd); return 0;
    case 21: return __wasi_path_filestat_get(dir, roll(2), path, result);
    case 22: return __wasi_path_filestat_set_times(dir, roll(2), path, 0, 0, roll(16));
    case 23: return __wasi_path_create_directory(dir, path);
    case 24: return __wasi_path_remove_directory(dir, path);
    case 25: return __wasi_path_unlink_file(dir, path);
    case 26: case 27: return __wasi_path_rename(dir, path, 3, other);
    case 28: return __wasi_path_link(dir, 0, path, 3, other) + __wasi_path_symlink(other, dir, path) + __wasi_path_readlink(dir, path, answer, 9, result);
    case 29: return __wasi_clock_time_get(roll(3), 0, result) + __wasi_clock_res_get(roll(3), (void *)(answer + 8));
    case 30: return poll_some(fd);
    case 31: return __wasi_fd_filestat_get(3, (void *)-8) + __wasi_sched_yield() + __wasi_fd_fdstat_set_rights(fd, 0, 0);
    default: return __wasi_sock_shutdown(fd, 1) + __wasi_sock_accept(fd, 0, result) + __wasi_sock_send(fd, out, 1, 0, result);
    }
}

/* A file counts toward $TMPDIR until it has neither a name nor a descriptor. */
static void fill_temp(void) {
    __wasi_fd_t a, b;
    printf("%d", __wasi_path_open(3, 0, ".task/tmp/a", 1, 66, 0, 0, &a));
    printf(" %d", __wasi_path_open(3, 0, ".task/tmp/b", 1, 66, 0, 0, &b));
    printf(" %d", __wasi_fd_filestat_set_size(a, (256 << 20) - 8191));
    printf(" %d", __wasi_fd_filestat_set_size(a, (256 << 20) - 8192));
    printf(" %d", __wasi_path_create_directory(3, ".task/tmp/d"));
    printf(" %d", __wasi_path_unlink_file(3, ".task/tmp/a"));
    printf(" %d", __wasi_fd_filestat_set_size(b, 5000));
    printf(" %d", __wasi_fd_close(a));
    printf(" %d", __wasi_fd_filestat_set_size(b, 5000));
    printf(" %d\n", __wasi_fd_close(b));
}

int main(int argc, char **argv) {
    if (argc > 1 && strcmp(argv[1], "fill") == 0) fill_temp();
    for (int i = 0; i < 1500; i++) {
        int which = roll(33), fd = some_fd(), dir = some_dir();
        const char *path = PICK(paths), *other = paths[roll(14)];
        long long offset = PICK(offsets);
        printf("call %d fd %d dir %d '%s' '%s' at %lld ", which, fd, dir, path, other, offset);
        memset(answer, 0, sizeof answer);
        printf(": %d,", call(which, fd, dir, path, other, offset));
        for (int word = 0; word < 9; word++) printf(" %llx", ((unsigned long long *)answer)[word]);
        putchar('\n');
    }
}
