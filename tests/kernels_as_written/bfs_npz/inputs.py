from pathlib import Path

graph = np.load(Path(__file__).parent / "graph.npz")
count = len(graph["nodes"])
input = [graph["nodes"], graph["edges"], np.zeros(count, np.int32), count, rng.integers(count)]
