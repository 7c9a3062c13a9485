/* Uses files as C programs do, whatever their libc. */
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>

static void show(FILE *file) {
    if (!file) exit(1);
    for (int c; (c = getc(file)) != EOF;) putchar(c);
}

int main(int argc, char **argv) {
    show(fopen("a.txt", "r"));
    show(fopen(argv[argc - 1], "r"));

    char path[1024];
    snprintf(path, sizeof path, "%s/scratch", getenv("TMPDIR"));
    FILE *scratch = fopen(path, "w+");
    if (!scratch) return 2;
    fputs("temp ", scratch);
    rewind(scratch);
    show(scratch);

    DIR *dir = opendir(".");
    for (struct dirent *entry; dir && (entry = readdir(dir));)
        if (entry->d_name[0] != '.') fputs(entry->d_name, stdout);
    return fopen("a.txt", "a") ? 3 : 0;
}
