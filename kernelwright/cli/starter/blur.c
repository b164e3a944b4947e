/* A knob is a macro with a default. pipelines.yaml lists the values to try. */
#ifndef STRIP
#define STRIP 1
#endif

/* A vertical blur over three rows, in strips of columns. The border rows are left alone. */
void blur(float *out, const float *image, int rows, int columns) {
    for (int first = 0; first < columns; first += STRIP)
        for (int r = 1; r < rows - 1; r++)
            for (int c = first; c < first + STRIP && c < columns; c++) {
                const float *at = image + r * columns + c;
                out[r * columns + c] = 0.25f * at[-columns] + 0.5f * at[0] + 0.25f * at[columns];
            }
}
