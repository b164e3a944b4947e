version: 1
ended: 1798209479.609849
request:
  place:
    kernel: reduction
    stage: naive
    round: 1
    slot: 0
  messages:
  - role: user
    content: |-
      Write a Python input script that tests this C kernel. Its entry point is `void reduction(float *mean, float *variance, const float *x, int rows, int cols)`.

      ```c
      // The mean and the variance of each row.
      void reduction(float *mean, float *variance, const float *x, int rows, int cols) {
          for (int i = 0; i < rows; i++) {
              float sum = 0;
              for (int j = 0; j < cols; j++) sum += x[i * cols + j];
              mean[i] = sum / cols;
              float squares = 0;
              for (int j = 0; j < cols; j++) squares += (x[i * cols + j] - mean[i]) * (x[i * cols + j] - mean[i]);
              variance[i] = squares / cols;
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
      rows, cols = dim(1024), dim(2048)
      x = rng.standard_normal((rows, cols), dtype=np.float32) + 1
      input = [np.zeros(rows, np.float32), np.zeros(rows, np.float32), x, rows, cols]
      ```

      Reply with the script in one fenced Python block.
reply:
  text: |
    The existing script gives every row the same distribution, with mean and variance both near 1. This one uses odd nominal sizes and rows that differ in offset, spread and shape:

    - **Large offsets of either sign** expose cancellation in `E[x²] - mean²` and reduced precision, while the two-pass reference stays accurate.
    - **Ramps and steps** expose incorrect merging of partial variances.
    - **Spikes, including at the row ends,** expose dropped or double-counted elements and unstable shifts by the first element.
    - **Constant, zero and small-scale rows** expose added epsilons and state carried between rows.

    ```python
    rows, cols = dim(601), dim(1531)

    t = (np.arange(cols) + 0.5) / cols
    kinds = rng.permutation(np.arange(rows) % 8)
    x = np.zeros((rows, cols), np.float32)

    for i in range(rows):
        kind = kinds[i]
        sign = rng.choice([-1.0, 1.0])
        scale = rng.uniform(1.0, 3.0)
        offset = sign * rng.uniform(2.0, 20.0)
        noise = rng.uniform(-1.0, 1.0, cols)

        if kind == 0:    # mean much larger than the spread
            row = sign * rng.uniform(200.0, 500.0) + 1.7 * scale * noise
        elif kind == 1:  # ramp
            row = offset + scale * (rng.choice([-4.0, 4.0]) * (t - 0.5) + 0.2 * noise)
        elif kind == 2:  # step at a random position
            row = offset + scale * (2.5 * (t > rng.uniform(0.1, 0.9)) + 0.3 * noise)
        elif kind == 3:  # both ends carry much of the variance
            row = offset + 0.5 * noise
            row[0] += 0.6 * scale * np.sqrt(cols)
            row[-1] -= 0.8 * scale * np.sqrt(cols)
        elif kind == 4:  # zeros with a few spikes
            row = np.zeros(cols)
            k = min(cols, 3)
            where = rng.choice(cols, size=k, replace=False)
            row[where] = sign * scale * np.sqrt(cols / k) * rng.uniform(0.5, 1.2, k)
        elif kind == 5:  # skewed, all negative, far from zero
            row = -rng.uniform(50.0, 200.0) - rng.exponential(scale, cols)
        elif kind == 6:  # small values
            row = sign * 10.0 ** rng.uniform(-3.0, -1.0) * (1.5 + noise)
        else:            # exactly constant, sometimes zero
            row = np.full(cols, sign * rng.integers(0, 6))
        x[i] = row

    input = [np.zeros(rows, np.float32), np.zeros(rows, np.float32), x, rows, cols]
    ```
  model: command:relay
  seconds: 256.3156271140001
