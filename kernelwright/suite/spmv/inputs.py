rows, cols = dim(40_000), dim(40_000)
row_start = np.concatenate([[0], np.cumsum(rng.integers(0, 64, rows))]).astype(np.int32)
column = rng.integers(0, cols, row_start[-1], dtype=np.int32)
value = rng.standard_normal(row_start[-1], dtype=np.float32)
input = [np.zeros(rows, np.float32), row_start, column, value, rng.standard_normal(cols, dtype=np.float32), rows]
