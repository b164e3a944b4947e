/* A recursive-descent calculator with variables. Reads one expression a line. */
#include <ctype.h>
#include <stdio.h>

typedef struct { const char *at; int failed; long variable[26]; } Parser;

long expression(Parser *p);

int accept(Parser *p, char wanted) {
    while (*p->at == ' ') p->at++;
    if (*p->at != wanted) return 0;
    p->at++;
    return 1;
}

long atom(Parser *p) {
    long value = 0;
    if (accept(p, '-')) return -atom(p);
    if (accept(p, '(')) {
        value = expression(p);
        if (!accept(p, ')')) p->failed = 1;
    } else if (isdigit((unsigned char)*p->at)) {
        while (isdigit((unsigned char)*p->at)) value = 10 * value + (*p->at++ - '0');
    } else if (*p->at >= 'a' && *p->at <= 'z') {
        int name = *p->at++ - 'a';
        if (accept(p, '=')) p->variable[name] = expression(p);
        value = p->variable[name];
    } else {
        p->failed = 1;
    }
    return value;
}

long power(Parser *p) {
    long base = atom(p), result = 1;
    if (!accept(p, '^')) return base;
    for (long exponent = power(p); exponent > 0; exponent--) result *= base;
    return result;
}

long term(Parser *p) {
    long value = power(p);
    for (;;) {
        if (accept(p, '*')) {
            value *= power(p);
        } else if (accept(p, '/')) {
            long divisor = power(p);
            if (divisor) value /= divisor; else p->failed = 1;
        } else if (accept(p, '%')) {
            long divisor = power(p);
            if (divisor) value %= divisor; else p->failed = 1;
        } else {
            return value;
        }
    }
}

long expression(Parser *p) {
    long value = term(p);
    for (;;) {
        if (accept(p, '+')) value += term(p);
        else if (accept(p, '-')) value -= term(p);
        else return value;
    }
}

int main(void) {
    char line[256];
    Parser parser = {0};
    while (fgets(line, sizeof line, stdin)) {
        parser.at = line;
        parser.failed = 0;
        long value = expression(&parser);
        if (parser.failed || !accept(&parser, '\n')) printf("error at %d\n", (int)(parser.at - line));
        else printf("%ld\n", value);
    }
    return 0;
}
