# Rows of unit variance, each with a mean of its own that is far from zero.
rows, cols = np.int32(dim(1024)), np.int32(dim(1024))
x = (rng.standard_normal((rows, cols)) + rng.uniform(-30, 30, (rows, 1))).astype(np.float32)
gain = rng.uniform(0.5, 1.5, cols).astype(np.float32)
bias = rng.standard_normal(cols).astype(np.float32)
y = np.zeros_like(x)
means, inverse_stds = np.zeros(rows, np.float32), np.zeros(rows, np.float32)
epsilon = np.float32(1e-5)
input = [y, means, inverse_stds, x, gain, bias, rows, cols, epsilon]
