rows, inner, outer = dim(24), dim(40), dim(48)
x = rng.standard_normal((rows, inner), dtype=np.float32)
w = rng.standard_normal((outer, inner), dtype=np.float32)
input = [np.zeros((rows, outer), np.float32), x, w, None, rows, inner, outer, fixed(128)]
