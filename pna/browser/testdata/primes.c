/* Prints the primes among the numbers on stdin. */
#include <stdio.h>

int main(void) {
    for (long n; scanf("%ld", &n) == 1;) {
        long divisor = 2;
        while (divisor * divisor <= n && n % divisor) divisor++;
        if (n > 1 && divisor * divisor > n) printf("%ld\n", n);
    }
}
