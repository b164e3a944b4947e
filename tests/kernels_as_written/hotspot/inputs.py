row, col = dim(128), dim(96)
temp, power = rng.uniform(300, 340, (2, row, col)).astype("f")
input = [np.zeros_like(temp), temp, power, row, col, 0.01, 0.5]
