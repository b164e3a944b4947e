F32, B8 = 0, 1
rows, blocks = dim(96), dim(16)


def quantised(*shape):
    made = np.zeros(shape, [("step", np.float16), ("codes", np.int8, 32)])
    made["step"] = rng.uniform(0.002, 0.05, shape)
    made["codes"] = rng.integers(-127, 128, (*shape, 32))
    return made


def tensor(kind, length, data):
    return {"format": kind, "extent": [length, len(data)], "pitch": data.strides[0], "data": data}


# The matrix is a view: each row ends one block before the next begins.
matrix = tensor(B8, 32 * blocks, quantised(rows, blocks + 1))
vector = tensor(B8, 32 * blocks, quantised(1, blocks))
input = [{"index": 0, "count": 1}, matrix, vector, tensor(F32, rows, np.zeros((1, rows), np.float32))]
