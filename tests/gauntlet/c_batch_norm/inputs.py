batch, channels, area = dim(8), dim(32), dim(1024)
x = rng.standard_normal((batch, channels, area), dtype=np.float32)
gamma, beta = np.ones(channels, np.float32), np.zeros(channels, np.float32)
running_mean, running_var = np.zeros(channels, np.float32), np.ones(channels, np.float32)
input = [np.zeros_like(x), running_mean, running_var, x, gamma, beta, batch, channels, area, 0.1, 1e-5, 1]
