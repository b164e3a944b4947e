/* Counts words in a hash table, and gives each one's edit distance from the commonest. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SLOTS 509
#define LONGEST 24

typedef struct { char text[LONGEST]; int count; } Word;

static Word table[SLOTS];

Word *find(const char *text) {
    unsigned hash = 5381;
    for (const char *c = text; *c; c++) hash = hash * 33 + *c;
    for (int probe = 0; probe < SLOTS; probe++) {
        Word *word = &table[(hash + probe) % SLOTS];
        if (!word->count) strcpy(word->text, text);
        if (!strcmp(word->text, text)) return word;
    }
    return NULL;
}

static int next_word(char *text) {
    int length = 0, c;
    while ((c = getchar()) != EOF) {
        if (isalpha(c)) {
            if (length < LONGEST - 1) text[length++] = tolower(c);
        } else if (length) {
            break;
        }
    }
    text[length] = 0;
    return length;
}

static int least(int a, int b) { return a < b ? a : b; }

int edit_distance(const char *a, const char *b) {
    int cost[LONGEST][LONGEST], rows = strlen(a), columns = strlen(b);
    for (int i = 0; i <= rows; i++) {
        for (int j = 0; j <= columns; j++) {
            if (!i || !j) cost[i][j] = i + j;
            else cost[i][j] = least(least(cost[i - 1][j], cost[i][j - 1]) + 1, cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
        }
    }
    return cost[rows][columns];
}

static int commonest_first(const void *left, const void *right) {
    const Word *a = left, *b = right;
    return a->count != b->count ? b->count - a->count : strcmp(a->text, b->text);
}

int main(void) {
    char text[LONGEST];
    while (next_word(text)) {
        Word *word = find(text);
        if (!word) return 1;
        word->count++;
    }
    qsort(table, SLOTS, sizeof *table, commonest_first);
    for (int i = 0; i < SLOTS && table[i].count; i++)
        printf("%s %d %d\n", table[i].text, table[i].count, edit_distance(table[i].text, table[0].text));
    return 0;
}
