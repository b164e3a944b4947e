version: 1
source: kernel.c
knobs:
  LANES: [4, 8, 16, 32, 64, 256]
  WIDTH: [2, 4, 8]
  PREFETCH: [0, 512]
  BAND: [1, 16, 512]
