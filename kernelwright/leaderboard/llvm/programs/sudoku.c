/* Solves a sudoku, most constrained cell first. Reads 81 digits, with dots for gaps. */
#include <stdio.h>

static int grid[9][9], in_row[9], in_column[9], in_box[9];
static long guesses;

static int box(int row, int column) { return row / 3 * 3 + column / 3; }

static int choices(int row, int column) { return ~(in_row[row] | in_column[column] | in_box[box(row, column)]) & 0x3fe; }

static int count_bits(int mask) {
    int count = 0;
    for (; mask; mask &= mask - 1) count++;
    return count;
}

static void toggle(int row, int column, int digit) {
    grid[row][column] ^= digit;
    in_row[row] ^= 1 << digit;
    in_column[column] ^= 1 << digit;
    in_box[box(row, column)] ^= 1 << digit;
}

int solve(void) {
    int best_row = -1, best_column = -1, fewest = 10;
    for (int row = 0; row < 9; row++) {
        for (int column = 0; column < 9; column++) {
            if (grid[row][column] || count_bits(choices(row, column)) >= fewest) continue;
            fewest = count_bits(choices(row, column));
            best_row = row;
            best_column = column;
        }
    }
    if (best_row < 0) return 1;
    for (int digit = 1; digit <= 9; digit++) {
        if (!(choices(best_row, best_column) >> digit & 1)) continue;
        guesses++;
        toggle(best_row, best_column, digit);
        if (solve()) return 1;
        toggle(best_row, best_column, digit);
    }
    return 0;
}

int main(void) {
    for (int n = 0; n < 81;) {
        int c = getchar();
        if (c == EOF) return 1;
        if (c >= '1' && c <= '9') {
            if (!(choices(n / 9, n % 9) >> (c - '0') & 1)) return 2;
            toggle(n / 9, n % 9, c - '0');
            n++;
        } else if (c == '.') {
            n++;
        }
    }
    int solved = solve();
    printf("%s after %ld guesses\n", solved ? "solved" : "stuck", guesses);
    for (int row = 0; row < 9; row++)
        for (int column = 0; column < 9; column++) printf("%d%c", grid[row][column], column == 8 ? '\n' : ' ');
    return 0;
}
