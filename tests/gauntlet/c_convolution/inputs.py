# A non-square image, and a 5 x 5 or 7 x 7 filter with no symmetry.
h, w = np.int32(dim(384)), np.int32(dim(512))
radius = np.int32(rng.integers(2, 4))
image = rng.standard_normal((h, w)).astype(np.float32)
taps = rng.standard_normal((2 * radius + 1, 2 * radius + 1)).astype(np.float32)
out = np.zeros_like(image)
input = [out, image, taps, h, w, radius]
