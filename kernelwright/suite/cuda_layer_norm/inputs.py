import ml_dtypes

rows, cols = dim(16000), dim(4000)
x = rng.standard_normal((rows, cols), dtype=np.float32).astype(ml_dtypes.bfloat16)
gain, bias = rng.standard_normal((2, cols), dtype=np.float32)
input = [np.zeros_like(x), x, gain, bias, rows, cols]
problem_size = rows
wide = x.astype(np.float64)
wide -= wide.mean(1, keepdims=True)
wide *= gain / np.sqrt((wide**2).mean(1, keepdims=True) + 1e-5)
expected = [wide + bias, None, None, None, None, None]
