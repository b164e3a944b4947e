levels, systems = dim(600), dim(512)
side = -rng.random(levels)
diag = 3 + rng.random((levels, systems))
input = [levels, systems, side, diag, rng.standard_normal((levels, systems))]
