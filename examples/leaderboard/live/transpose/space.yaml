version: 1
source: kernel.c
knobs:
  TILE_ROWS: [2, 4, 8, 16, 64, 256]
  TILE_COLS: [2, 4, 8, 32, 256]
  WRITE_IN_ORDER: [0, 1]
  TILES_DOWN: [0, 1]
