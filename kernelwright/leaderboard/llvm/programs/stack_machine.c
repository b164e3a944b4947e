/* An interpreter for a small stack language. Reads a program. */
#include <stdio.h>

typedef struct { long stack[64], cell[10]; int depth, fault; } Machine;

static void push(Machine *m, long value) {
    if (m->depth == 64) m->fault = 1;
    else m->stack[m->depth++] = value;
}

static long pop(Machine *m) {
    if (m->depth) return m->stack[--m->depth];
    m->fault = 2;
    return 0;
}

static const char *loop_start(const char *program, const char *at) {
    for (int nesting = 0; at > program; at--) {
        if (*at == ']') nesting++;
        if (*at == '[' && !--nesting) break;
    }
    return at;
}

int run(Machine *m, const char *program) {
    int steps = 0;
    for (const char *at = program; *at && !m->fault && steps < 100000; at++, steps++) {
        long a, b;
        switch (*at) {
        case '+': b = pop(m); a = pop(m); push(m, a + b); break;
        case '-': b = pop(m); a = pop(m); push(m, a - b); break;
        case '*': b = pop(m); a = pop(m); push(m, a * b); break;
        case '<': b = pop(m); a = pop(m); push(m, a < b); break;
        case '/':
            b = pop(m);
            a = pop(m);
            if (b) push(m, a / b); else m->fault = 3;
            break;
        case 'd': a = pop(m); push(m, a); push(m, a); break;
        case 's': b = pop(m); a = pop(m); push(m, b); push(m, a); break;
        case '!': a = pop(m); m->cell[(unsigned long)a % 10] = pop(m); break;
        case '@': a = pop(m); push(m, m->cell[(unsigned long)a % 10]); break;
        case '.': printf("%ld\n", pop(m)); break;
        case ']': if (pop(m)) at = loop_start(program, at); break;
        default: if (*at >= '0' && *at <= '9') push(m, *at - '0');
        }
    }
    return steps;
}

int main(void) {
    static char program[1024];
    Machine machine = {0};
    if (!fread(program, 1, sizeof program - 1, stdin)) return 1;
    int steps = run(&machine, program);
    printf("%d steps, depth %d, fault %d\n", steps, machine.depth, machine.fault);
    return 0;
}
