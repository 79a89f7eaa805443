// Multiplies two matrices on a device: `device device=cuda`, or with no argument the simulated one.
#include <verlitz.h>

#include <stdio.h>
#include <stdlib.h>

static void check(int status) {
    if (status != VERLITZ_OK) {
        fprintf(stderr, "%s\n", verlitz_message());
        exit(status);
    }
}

int main(int count, char **words) {
    const float a[2][3] = {{1, 2, 3}, {4, 5, 6}}, b[3][2] = {{1, 0}, {0, 1}, {10, 100}};
    float c[2][2];

    verlitz_session *session;
    verlitz_buffer *left, *right, *product;
    check(verlitz_open(VERLITZ_NO_MPI, count > 1 ? words[1] : "device=sim", &session));
    check(verlitz_buffer_new(session, sizeof a, &left));
    check(verlitz_buffer_new(session, sizeof b, &right));
    check(verlitz_buffer_new(session, sizeof c, &product));

    check(verlitz_write(left, 0, a, sizeof a));
    check(verlitz_write(right, 0, b, sizeof b));
    const verlitz_argument arguments[] = {{left},        {right},       {product},    {.number = 2},
                                          {.number = 3}, {.number = 2}, {.number = 1}};
    check(verlitz_start(session, "multiply_tiles", 1, arguments, 7));
    check(verlitz_wait(session)); // until here the host is free for other work
    check(verlitz_read(product, 0, c, sizeof c));
    for (int row = 0; row < 2; row++)
        printf("%g %g\n", (double)c[row][0], (double)c[row][1]);

    verlitz_buffer_free(left);
    verlitz_buffer_free(right);
    verlitz_buffer_free(product);
    verlitz_close(session);
}
