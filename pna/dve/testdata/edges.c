/* Goes to the edge of the WebAssembly engine that its argument names. */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The call is through a pointer, so that it stays a call and needs no linear memory. */
static int (*volatile again)(int);
static int descend(int depth) { return depth == 0 ? 0 : 1 + again(depth - 1); }

int main(int argc, char **argv) {
    again = descend;
    if (strcmp(argv[1], "grow") == 0) {
        for (unsigned long pages = 1 << 15; pages > 0;)
            if (__builtin_wasm_memory_grow(0, pages) == -1ul)
                pages /= 2;
        printf("%lu pages", __builtin_wasm_memory_size(0));
    } else if (strcmp(argv[1], "poll") == 0) {
        poll(&(struct pollfd){.fd = 1, .events = POLLOUT}, 1, -1);
        printf("returned");
    } else {
        printf("%d", descend(strcmp(argv[1], "deep") == 0 ? atoi(argv[2]) : -1));
    }
}
