version: 1
ended: 1798209458.9996264
request:
  place:
    kernel: transpose
    stage: naive
    round: 1
    slot: 0
  messages:
  - role: user
    content: |-
      Write a Python input script that tests this C kernel. Its entry point is `void transpose(float *out, const float *in, int rows, int cols)`.

      ```c
      // `in` has `rows` rows of `cols` values; `out` gets `cols` rows of `rows` values.
      void transpose(float *out, const float *in, int rows, int cols) {
          for (int i = 0; i < rows; i++)
              for (int j = 0; j < cols; j++) out[j * rows + i] = in[i * cols + j];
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
      rows, cols = dim(1536), dim(1024)
      input = [np.zeros((cols, rows), np.float32), rng.random((rows, cols), dtype=np.float32), rows, cols]
      ```

      Reply with the script in one fenced Python block.
reply:
  text: |
    The existing script uses a tall, tile-aligned matrix of values in [0, 1). This one uses a wide matrix with odd nominal sizes and signed values, including magnitudes outside half-precision range, signed zeros, subnormals and patches of zeros. It targets mistakes in edge handling, sign handling, narrowing conversions and zero-skipping shortcuts.

    ```python
    rows, cols = dim(613), dim(1259)
    shape = (rows, cols)

    # Mostly large values of similar size, so misplaced elements stand out.
    mag = rng.uniform(1e5, 1e6, shape)

    # Mix in a wide range of exponents, small integers, subnormals and zeros.
    kind = rng.random(shape)
    wide = np.ldexp(rng.uniform(1.0, 2.0, shape), rng.integers(-100, 17, shape, dtype=np.int32))
    mag = np.where(kind < 0.30, wide, mag)
    mag = np.where(kind < 0.15, rng.integers(1, 5, shape), mag)
    mag = np.where(kind < 0.10, rng.integers(1, 2**23, shape) * 2.0**-149, mag)
    mag = np.where(kind < 0.07, 0.0, mag)

    # Scattered 8x8 patches of zeros, sparing the first so tiny cases keep their data.
    patches = rng.random(((rows + 7) // 8, (cols + 7) // 8)) < 0.08
    patches[0, 0] = False
    mag[patches.repeat(8, axis=0).repeat(8, axis=1)[:rows, :cols]] = 0.0

    # Random signs, which also give both +0.0 and -0.0.
    a = np.ascontiguousarray(mag * rng.choice([-1.0, 1.0], size=shape), dtype=np.float32)

    # Nonzero corners expose skipped tails at every size.
    for i in (0, rows - 1):
        for j in (0, cols - 1):
            a[i, j] = -rng.uniform(1e5, 1e6)

    input = [np.zeros((cols, rows), np.float32), a, rows, cols]
    ```
  model: command:relay
  seconds: 236.3419476639997
