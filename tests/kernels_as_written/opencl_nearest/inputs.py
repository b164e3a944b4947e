n = dim(5000)
locations = rng.uniform(-90, 90, 2 * n).astype("f").view([("lat", "f"), ("lng", "f")])
input = [locations, np.zeros(n, "f"), n, 30.0, 90.0]
