blocks = dim(128)
weights = np.zeros(blocks, [("step", np.float16), ("codes", np.uint8, 16)])
weights["step"] = rng.uniform(-0.1, 0.1, blocks)
weights["codes"] = rng.integers(0, 256, (blocks, 16))
activations = np.zeros(blocks, [("step", np.float16), ("codes", np.int8, 32)])
activations["step"] = rng.uniform(0.002, 0.05, blocks)
activations["codes"] = rng.integers(-127, 128, (blocks, 32))
input = [32 * blocks, np.zeros(1, np.float32), 0, weights, 0, activations, 0, 1]
