m, n = dim(700), dim(900)
lda = n + 4
a = rng.standard_normal((m, lda)).astype(np.float32)
x = rng.standard_normal(max(m, n)).astype(np.float32)
y = rng.standard_normal(max(m, n)).astype(np.float32)
input = [ord("N"), m, n, 1.5, a, lda, x, 1, 0.5, y, 1]
