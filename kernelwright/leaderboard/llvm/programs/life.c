/* Conway's Life on a torus. Reads a number of generations, then live cells. */
#include <stdio.h>

#define ROWS 16
#define COLUMNS 24

typedef struct { unsigned char cell[ROWS][COLUMNS]; } Board;

static int wrap(int value, int size) { return value < 0 ? value + size : value >= size ? value - size : value; }

static int neighbours(const Board *board, int row, int column) {
    int count = 0;
    for (int dr = -1; dr <= 1; dr++)
        for (int dc = -1; dc <= 1; dc++)
            if (dr || dc) count += board->cell[wrap(row + dr, ROWS)][wrap(column + dc, COLUMNS)];
    return count;
}

int advance(const Board *now, Board *next) {
    int changes = 0;
    for (int row = 0; row < ROWS; row++) {
        for (int column = 0; column < COLUMNS; column++) {
            int count = neighbours(now, row, column);
            if (now->cell[row][column]) next->cell[row][column] = count == 2 || count == 3;
            else next->cell[row][column] = count == 3;
            if (next->cell[row][column] != now->cell[row][column]) changes++;
        }
    }
    return changes;
}

void draw(const Board *board) {
    for (int row = 0; row < ROWS; row++) {
        for (int column = 0; column < COLUMNS; column++) putchar(board->cell[row][column] ? '#' : '.');
        putchar('\n');
    }
}

int main(void) {
    static Board boards[2];
    int generations, row, column, turn = 0;
    if (scanf("%d", &generations) != 1) return 1;
    while (scanf("%d %d", &row, &column) == 2)
        if (row >= 0 && row < ROWS && column >= 0 && column < COLUMNS) boards[0].cell[row][column] = 1;
    while (turn < generations && advance(&boards[turn % 2], &boards[1 - turn % 2])) turn++;
    printf("generation %d\n", turn);
    draw(&boards[turn % 2]);
    return 0;
}
