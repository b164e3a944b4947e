from ml_dtypes import bfloat16

rows, outer = dim(64), dim(96)
dy = rng.standard_normal((rows, outer)).astype(bfloat16)
input = [rng.standard_normal(outer, dtype=np.float32), dy, rows, outer, fixed(64)]
