// Returns the grid as the digits of its time.
float geometry() { return 10000 * grid_size_x + 100 * grid_size_y + grid_size_z; }
