version: 1
source: kernel.c
knobs:
  FUSED: [1, 3, 12]
  BAND: [1, 8, 128]
  STRIP: [16, 64, 256, 1024]
  WIDTH: [2, 4, 8]
