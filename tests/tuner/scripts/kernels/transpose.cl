kernel void plain(global int *out, global const int *in, int width, int height) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x < width && y < height) out[x * height + y] = in[y * width + x];
}

#ifdef ROWS
kernel void strips(global int *out, global const int *in, int width, int height) {
    int x = get_group_id(0) * WX + get_local_id(0), top = (get_group_id(1) * WY + get_local_id(1)) * ROWS;
    for (int y = top; y < min(top + ROWS, height) && x < width; y++) out[x * height + y] = in[y * width + x];
}
#endif
