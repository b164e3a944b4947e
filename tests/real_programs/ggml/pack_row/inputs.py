blocks = dim(128)
packed = np.zeros(blocks, [("step", np.float16), ("codes", np.int8, 32)])
input = [rng.standard_normal(32 * blocks, dtype=np.float32), packed, 32 * blocks]
