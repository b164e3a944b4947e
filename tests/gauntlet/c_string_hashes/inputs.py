# n words of printable ASCII, end to end.
n = dim(30_000)
offset = np.concatenate([[0], np.cumsum(rng.integers(1, 40, n))]).astype(np.int32)
text = rng.integers(32, 127, offset[-1], dtype=np.uint8)
input = [np.zeros(n, np.uint32), text, offset, n, 257, 1_000_000_007]
