count, blocks = dim(5000), 6
input = [count, fixed(128), fixed(blocks), rng.standard_normal(count), np.zeros(blocks)]


def observe(count, threads, blocks, values, peaks):
    return [peaks.max()]
