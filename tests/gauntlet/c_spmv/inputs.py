# A CSR matrix with uneven rows, about a fifth of them empty. A row may name a column twice.
rows, cols = np.int32(dim(120_000)), np.int32(dim(100_000))
lengths = rng.geometric(0.2, rows) - 1
lengths[rng.integers(rows)] += 1  # at least one entry
row_start = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
columns = rng.integers(0, cols, row_start[-1], dtype=np.int32)
values = rng.standard_normal(row_start[-1])
x = rng.standard_normal(cols)
y = np.zeros(rows)
input = [y, row_start, columns, values, x, rows]
