version: 1
programs:
  bignum: [stdin: "120"]
  calculator:
    - stdin: |
        x = 2 ^ 3 ^ 2 - 12
        (x + 7) * -3 / 4 % 100
        1 / (x - 500)
        4 + * 2
  checksums:
    - stdin: &prose >
        A kernel goes in, and a checked and faster kernel comes out. The original is the specification:
        the rewrite must do what the original does, on every shape & every seed???>>>
  dijkstra: [stdin: "0 1 7  0 2 9  0 5 14  1 2 10  1 3 15  2 3 11  2 5 2  3 4 6  5 4 9  4 6 1  6 0 3  0 7 40  6 7 2  9 8 1"]
  huffman: [stdin: *prose]
  life: [stdin: "45  7 11  7 12  8 10  8 11  9 11  0 1  1 2  2 0  2 1  2 2"]
  linear_system:
    - stdin: "4  0 2 1 -3  4 1 -2 5  -1 7 3 2  6 -4 8 1  3 11 -2 9"
    - stdin: "2  1 2  2 4  1 1"
  search_tree: [stdin: "50 20 70 10 30 25 27 26 90 80 85 5 3 60 65 -20 -50 -3 -99 40 45 -70"]
  sorting: [stdin: "31 -4 15 9 26 5 35 8 9 7 -93 23 84 6 2 64 33 8 32 79 0"]
  stack_machine:
    - stdin: "1 0! 1 1! [ 0@ 1@ * d . 0! 1@ 1+ d 1! 9 3+ < ] 8 2 s - . 9 2 / . 1 0 /"
  sudoku:
    - stdin: "1...5...9 .5.7...2. ..9..3..6 2...6..9. .6.8....4 ..1..4... 3...7...2 .7.9...4. ..2..5..8"
  word_count: [stdin: *prose]
