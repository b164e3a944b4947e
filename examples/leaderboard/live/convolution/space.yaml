version: 1
source: kernel.c
knobs:
  ROWS: [1, 2, 4, 8]
  COLS: [4, 8, 16, 32, 64, 128, 256]
  WIDTH: [4, 8]
  ROW_FIRST: [0, 1]
