m, n, k = dim(44), dim(52), dim(130)
input = [np.zeros((m, n)), rng.standard_normal((m, k)), rng.standard_normal((k, n)), m, n, k]
problem_size = (n, m)
