n = dim(300_000)
data = rng.integers(0, 256, n, dtype=np.uint8)
input = [data, n, 0, 0xEDB88320]
