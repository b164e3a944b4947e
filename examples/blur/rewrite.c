// The same blur, row by row, with a multiplication for the division.
void blur(float *out, const float *in, int rows, int cols) {
    for (int at = cols; at < (rows - 1) * cols; at++) out[at] = (in[at - cols] + in[at] + in[at + cols]) * (1.0f / 3);
}
