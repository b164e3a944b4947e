/* Factorials and Fibonacci numbers of any size. Reads n. */
#include <stdio.h>
#include <string.h>

#define BASE 10000
#define DIGITS 400

typedef struct { int length; int digit[DIGITS]; } Big;

static void set(Big *a, int value) {
    memset(a, 0, sizeof *a);
    do { a->digit[a->length++] = value % BASE; value /= BASE; } while (value);
}

static void add(Big *sum, const Big *a, const Big *b) {
    int carry = 0, i;
    for (i = 0; i < DIGITS && (i < a->length || i < b->length || carry); i++) {
        if (i < a->length) carry += a->digit[i];
        if (i < b->length) carry += b->digit[i];
        sum->digit[i] = carry % BASE;
        carry /= BASE;
    }
    sum->length = i;
}

static void multiply(Big *a, int factor) {
    int carry = 0, i;
    for (i = 0; i < DIGITS && (i < a->length || carry); i++) {
        if (i < a->length) carry += a->digit[i] * factor;
        a->digit[i] = carry % BASE;
        carry /= BASE;
    }
    a->length = i;
}

static int divide(Big *a, int divisor) {
    int rest = 0;
    for (int i = a->length - 1; i >= 0; i--) {
        rest = rest * BASE + a->digit[i];
        a->digit[i] = rest / divisor;
        rest %= divisor;
    }
    while (a->length > 1 && !a->digit[a->length - 1]) a->length--;
    return rest;
}

static void show(const char *label, const Big *a) {
    printf("%s %d", label, a->digit[a->length - 1]);
    for (int i = a->length - 2; i >= 0; i--) printf("%04d", a->digit[i]);
    printf("\n");
}

int main(void) {
    int n;
    Big product, fibonacci[3];
    if (scanf("%d", &n) != 1 || n < 1 || n > 500) return 1;
    set(&product, 1);
    set(&fibonacci[0], 0);
    set(&fibonacci[1], 1);
    for (int i = 2; i <= n; i++) {
        multiply(&product, i);
        add(&fibonacci[i % 3], &fibonacci[(i + 1) % 3], &fibonacci[(i + 2) % 3]);
    }
    show("factorial", &product);
    show("fibonacci", &fibonacci[n % 3]);
    printf("remainder %d\n", divide(&product, 9973));
    show("quotient", &product);
    return 0;
}
