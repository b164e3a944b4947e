# Points far from the origin. The last centre repeats an earlier one, so some points tie exactly.
n, k, d = np.int32(dim(20_000)), np.int32(dim(32)), np.int32(dim(16))
points = rng.normal(50, 1, (n, d)).astype(np.float32)
centres = rng.normal(50, 1, (k, d)).astype(np.float32)
centres[-1] = centres[(k - 1) // 2]
labels = np.zeros(n, np.int32)
distances = np.zeros(n, np.float32)
input = [labels, distances, points, centres, n, k, d]
