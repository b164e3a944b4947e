// The suite's transpose, in tiles.
void transpose(float *restrict out, const float *restrict in, int rows, int cols) {
    int down = (rows + TILE_ROWS - 1) / TILE_ROWS, across = (cols + TILE_COLS - 1) / TILE_COLS;
    for (int outer = 0; outer < (TILES_DOWN ? across : down); outer++)
        for (int inner = 0; inner < (TILES_DOWN ? down : across); inner++) {
            int top = (TILES_DOWN ? inner : outer) * TILE_ROWS, left = (TILES_DOWN ? outer : inner) * TILE_COLS;
            int bottom = top + TILE_ROWS < rows ? top + TILE_ROWS : rows;
            int right = left + TILE_COLS < cols ? left + TILE_COLS : cols;
#if WRITE_IN_ORDER
            for (int j = left; j < right; j++)
                for (int i = top; i < bottom; i++) out[j * rows + i] = in[i * cols + j];
#else
            for (int i = top; i < bottom; i++)
                for (int j = left; j < right; j++) out[j * rows + i] = in[i * cols + j];
#endif
        }
}
