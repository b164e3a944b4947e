from ml_dtypes import bfloat16

B, T, D = dim(2), dim(12), dim(192)
x = rng.standard_normal((B, T, D)).astype(bfloat16)
gain = rng.uniform(0.5, 1.5, D).astype(bfloat16)
stream = None
input = [np.zeros_like(x), np.zeros((B, T), np.float32), x, gain, B, T, D, fixed(128), stream]
