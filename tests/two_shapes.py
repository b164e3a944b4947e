"""A kernel whose variants win at one shape each, by far more than any machine's noise."""

from support import fenced


def waiting(passes):
    """It waits for as many passes as this expression says."""
    return f"""\
void scale(float *out, const float *x, int n) {{
    for (volatile int p = 0; p < ({passes}); p++);
    for (int i = 0; i < n; i++) out[i] = 2 * x[i];
}}
"""


def inputs(sizes="(16, 4000)"):
    return f"n = dim({sizes})\ninput = [np.zeros(n, np.float32), rng.standard_normal(n).astype(np.float32), n]\n"


SLOW = waiting(100_000)
FOR_SMALL, FOR_LARGE = (fenced(waiting(f"n {side} 500 ? 3000 : 600000")) for side in "<>")
