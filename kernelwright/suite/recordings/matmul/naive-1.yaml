version: 1
ended: 1798209487.7966561
request:
  place:
    kernel: matmul
    stage: naive
    round: 1
    slot: 0
  messages:
  - role: user
    content: |-
      Write a Python input script that tests this C kernel. Its entry point is `void matmul(float *c, const float *a, const float *b, int n)`.

      ```c
      // Row-major c = a b, for square matrices.
      void matmul(float *c, const float *a, const float *b, int n) {
          for (int i = 0; i < n; i++)
              for (int j = 0; j < n; j++) {
                  float sum = 0;
                  for (int k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j];
                  c[i * n + j] = sum;
              }
      }
      ```

      The script makes the arguments only. The kernel above supplies the right answers, and rewrites of it are held to those.

      - `np` (numpy), a seeded `rng` (a numpy Generator) and `dim` are in scope. There are no files and no network.
      - Set `input` to a list of the arguments, in order: arrays of exactly the declared element type, and plain numbers.
      - Give every size as `dim(nominal, multiple_of=1, at_least=1)`. It returns the nominal size for timing, and smaller sizes of our choice, down to `at_least`, for checking. The script must work for all of them. Use `multiple_of` and `at_least` only where the kernel needs them.
      - Outputs start as zeros. No two arrays share memory. Generate data with numpy; never write it out.
      - The inputs must be valid: the kernel stays inside its arrays, and its results are finite and not dominated by rounding.
      - Timing is settled by another test, so keep nominal sizes modest: a launch should take about a millisecond.

      This script is in use already. Write one whose data differs from it in kind, so that it catches other mistakes.

      ```python
      n = dim(512)
      a, b = rng.standard_normal((2, n, n), dtype=np.float32)
      input = [np.zeros((n, n), np.float32), a, b, n]
      ```

      Reply with the script in one fenced Python block.
reply:
  text: |
    This script uses an odd nominal size and skewed, one-signed data with exact zeros and a wide exponent range. It targets mistakes in tile remainders, zero skipping, sign handling and narrow-precision conversion. Every product has the same sign, so the sums have no cancellation.

    ```python
    n = dim(389)

    # Skewed magnitudes with a nonzero mean: a is positive, b is negative.
    a = rng.lognormal(0.0, 0.7, (n, n))
    b = -rng.uniform(0.25, 2.0, (n, n))

    # Exact zeros, with density varying by row of a and by column of b.
    keep_a = rng.random((n, n)) < rng.uniform(0.1, 1.0, (n, 1))
    keep_b = rng.random((n, n)) < rng.uniform(0.3, 1.0, (1, n))

    # Whole zero blocks, not aligned to usual tile sizes.
    keep_a[: n // 3, n // 2 :] = False
    keep_b[n // 4 : n // 2, : n // 3] = False

    # Keep the diagonals and the last k, so that tails always contribute.
    np.fill_diagonal(keep_a, True)
    np.fill_diagonal(keep_b, True)
    keep_a[:, -1] = True
    keep_b[-1, :] = True

    # Scales along k cancel exactly in each product. The operands go beyond
    # the half-precision range while the results stay moderate.
    scale = 2.0 ** rng.integers(-24, 25, n)
    a = np.where(keep_a, a * scale[None, :], 0.0).astype(np.float32)
    b = np.where(keep_b, b / scale[:, None], 0.0).astype(np.float32)

    input = [np.zeros((n, n), np.float32), a, b, n]
    ```
  model: command:relay
  seconds: 263.33863839900005
