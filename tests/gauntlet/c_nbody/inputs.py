# An array of 48-byte structs, with seven bytes of padding after `pinned`.
n = np.int32(dim(1500))
floats = [(name, np.float32) for name in ("x", "y", "z", "mass", "ax", "ay", "az")]
body = np.dtype([*floats, ("id", np.int32), ("pinned", np.uint8), ("born", np.float64)], align=True)
bodies = np.zeros(n, body)
for axis in "xyz":
    bodies[axis] = rng.standard_normal(n)
bodies["mass"] = rng.uniform(0.5, 2.0, n)
bodies["id"] = rng.permutation(n) + 1
bodies["pinned"] = rng.random(n) < 0.1
bodies["born"] = rng.random(n)
softening = np.float32(0.01)
input = [bodies, n, softening]
