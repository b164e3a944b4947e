points, features = dim(2000), dim(34)
input = [list(rng.random((points, features), dtype=np.float32)), points, features, np.zeros(points, np.int32)]
