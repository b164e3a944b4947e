// `in` has `rows` rows of `cols` values; `out` gets `cols` rows of `rows` values.
void transpose(float *out, const float *in, int rows, int cols) {
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < cols; j++) out[j * rows + i] = in[i * cols + j];
}
