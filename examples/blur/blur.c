// A box blur down the columns of an image.
#ifndef TILE
#define TILE 1
#endif

void blur(float *out, const float *in, int rows, int cols) {
    for (int first = 0; first < cols; first += TILE)
        for (int i = 1; i < rows - 1; i++)
            for (int j = first; j < first + TILE && j < cols; j++)
                out[i * cols + j] = (in[(i - 1) * cols + j] + in[i * cols + j] + in[(i + 1) * cols + j]) / 3;
}
