n = dim(4000)
options = np.zeros(n, [("price", "f"), ("strike", "f"), ("years", "f")])
for field in options.dtype.names:
    options[field] = rng.uniform(5, 10, n)
input = [np.zeros(n, "f"), options, n, 1]
