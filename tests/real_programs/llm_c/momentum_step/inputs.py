from ml_dtypes import bfloat16

count = dim(4096)
weights = rng.standard_normal(count).astype(bfloat16)
grads = rng.standard_normal(count).astype(bfloat16)
settings = np.array((0.05, 0.9, 0.01), [("rate", np.float32), ("friction", np.float32), ("decay", np.float32)])[()]
input = [weights, rng.standard_normal(count, dtype=np.float32), grads, count, settings, fixed(128)]
