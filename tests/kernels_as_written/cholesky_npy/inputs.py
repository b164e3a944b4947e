matrix = np.load("data/matrix.npy")
n = dim(len(matrix))
input = [n, matrix[:n, :n] + np.diag(rng.random(n))]
