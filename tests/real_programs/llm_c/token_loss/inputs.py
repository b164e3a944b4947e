rows, words = dim(20), dim(250)
padded = -(-words // 64) * 64
logits = rng.standard_normal((rows, padded), dtype=np.float32)
input = [np.zeros(rows, np.float32), logits, rng.integers(0, words, rows, dtype=np.int32), rows, words, padded]
