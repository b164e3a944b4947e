length = dim(6000)
input = [rng.standard_normal(length, dtype=np.float32), np.zeros(-(-length // 256), np.float32), length]
problem_size = length


def observe(signal, partial, length):
    return [partial.sum(dtype=np.float64)]
