from ml_dtypes import bfloat16

n = dim(8192, multiple_of=8)
gate, up = rng.standard_normal((2, n)).astype(bfloat16)
input = [np.zeros(n, bfloat16), gate.copy(), up.copy(), n, fixed(128)]
