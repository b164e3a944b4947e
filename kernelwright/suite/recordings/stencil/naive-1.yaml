version: 1
ended: 1798209506.4329054
request:
  place:
    kernel: stencil
    stage: naive
    round: 1
    slot: 0
  messages:
  - role: user
    content: |-
      Write a Python input script that tests this C kernel. Its entry point is `void stencil(float *grid, int rows, int cols, int steps)`.

      ```c
      // Jacobi sweeps of the five-point heat stencil, in place. The border is held fixed.
      #include <stdlib.h>
      #include <string.h>

      void stencil(float *grid, int rows, int cols, int steps) {
          float *old = malloc(sizeof(float) * rows * cols);
          for (int step = 0; step < steps; step++) {
              memcpy(old, grid, sizeof(float) * rows * cols);
              for (int i = 1; i < rows - 1; i++)
                  for (int j = 1; j < cols - 1; j++)
                      grid[i * cols + j] = 0.2f * (old[i * cols + j] + old[(i - 1) * cols + j] + old[(i + 1) * cols + j] +
                                                   old[i * cols + j - 1] + old[i * cols + j + 1]);
          }
          free(old);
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
      rows, cols, steps = dim(1024), dim(1024), dim(20)
      input = [rng.random((rows, cols), dtype=np.float32), rows, cols, steps]
      ```

      Reply with the script in one fenced Python block.
reply:
  text: |
    The existing script uses a square, power-of-two grid of uniform noise in [0, 1), which quickly smooths to about 0.5, and an even step count. This one uses a non-square grid with odd nominal sizes and an odd nominal step count. Its data is signed and structured: flat plateaus, exact zeros, a checkerboard, isolated spikes and a different profile on each border.

    It targets swapped rows and columns, missed remainders, buffer parity errors, wrong tile halos, mishandled borders, clamping, and shortcuts that skip zero or unchanged cells.

    ```python
    rows, cols, steps = dim(411), dim(739), dim(13)

    i = np.arange(rows)[:, None]
    j = np.arange(cols)[None, :]

    # Flat patches (cold, exactly zero or hot), not aligned with usual tile sizes.
    ph, pw = max(2, rows // 11) | 1, max(2, cols // 14) | 1
    levels = rng.choice(
        np.array([-60.0, -17.5, 0.0, 0.0, 9.25, 45.0]),
        size=(rows // ph + 1, cols // pw + 1),
    )
    grid = levels[i // ph, j // pw]

    # A checkerboard in the lower right: it flips sign on every sweep.
    checker = 80.0 * (1 - 2 * ((i + j) % 2))
    grid = grid + checker * ((i >= 2 * rows // 3) & (j >= cols // 2))

    # Isolated hot and cold spikes, with at least one on any grid with an interior.
    if rows > 2 and cols > 2:
        n = max(1, rows * cols // 900)
        si = rng.integers(1, rows - 1, size=n)
        sj = rng.integers(1, cols - 1, size=n)
        grid[si, sj] = rng.uniform(150.0, 400.0, n) * rng.choice([-1.0, 1.0], size=n)

    # Each fixed border has its own range and varies along its length.
    grid[0, :] = np.linspace(90.0, 170.0, cols) + rng.uniform(-10.0, 10.0, cols)
    grid[-1, :] = np.linspace(-140.0, -50.0, cols) + rng.uniform(-10.0, 10.0, cols)
    grid[:, 0] = rng.uniform(20.0, 70.0, rows)
    grid[:, -1] = rng.uniform(-230.0, -160.0, rows)

    input = [np.ascontiguousarray(grid, dtype=np.float32), rows, cols, steps]
    ```
  model: command:relay
  seconds: 281.3498938890002
