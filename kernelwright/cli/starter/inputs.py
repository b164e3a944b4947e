# np, a seeded rng and dim() are in scope. dim(n) is n for timing, and other sizes for checking.
rows, columns = dim(1000, at_least=3), dim(1000)
image = rng.random((rows, columns), dtype=np.float32)
input = [np.zeros_like(image), image, rows, columns]
