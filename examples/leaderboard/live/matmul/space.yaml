version: 1
source: kernel.c
knobs:
  ROWS: [1, 2, 3, 4, 6, 8]
  COLS: [4, 8, 16, 32, 64]
  DEPTH: [4, 16, 64, 256]
