version: 1
source: kernel.c
knobs:
  BLOCK: [2, 4, 6, 8, 12, 16, 20, 24, 32, 64, 128, 512]
  WIDTH: [2, 4, 8]
  UNROLL: [1, 2, 4]
