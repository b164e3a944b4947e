/* zscore.c: scales each column to mean 0 and deviation 1. */

#include <stdio.h>
#include <unistd.h>
#include <string.h>
#include <math.h>

#include <loopbench.h>

#include "zscore.h"


static
void fill_inputs(int nr, int nc,
		 ELEM LB_MAT(table,NR,NC,nr,nc))
{
  int r, c;

  for (r = 0; r < nr; r++)
    for (c = 0; c < nc; c++)
      table[r][c] = (ELEM) ((r * (c + 2) + 3 * c) % 97) / 16 + c % 5;
}


static
void show_results(int nr, int nc,
		  ELEM LB_MAT(table,NR,NC,nr,nc),
		  ELEM LB_VEC(spread,NC,nc))
{
  int r, c;

  LB_SHOW_OPEN("spread");
  for (c = 0; c < nc; c++)
    LB_SHOW(c, spread[c]);
  LB_SHOW_CLOSE;
  LB_SHOW_OPEN("table");
  for (r = 0; r < nr; r++)
    for (c = 0; c < nc; c++)
      LB_SHOW(r * nc + c, table[r][c]);
  LB_SHOW_CLOSE;
}


/* The timed region. */
static
void kernel_zscore(int nr, int nc,
		   ELEM LB_MAT(table,NR,NC,nr,nc),
		   ELEM LB_VEC(centre,NC,nc),
		   ELEM LB_VEC(spread,NC,nc))
{
  int r, c;

  /* Keeps a constant column from dividing by zero. */
  ELEM slack = LITERAL(0.01);

#pragma scop
  for (c = 0; c < _LB_NC; c++)
    centre[c] = LITERAL(0.0);

  for (r = 0; r < _LB_NR; r++)
    for (c = 0; c < _LB_NC; c++)
      centre[c] += table[r][c];
  for (c = 0; c < _LB_NC; c++)
    centre[c] /= _LB_NR;

  for (r = 0; r < _LB_NR; r++)
    for (c = 0; c < _LB_NC; c++)
      spread[c] += (table[r][c] - centre[c]) * (table[r][c] - centre[c]);
  for (c = 0; c < _LB_NC; c++)
    spread[c] = ROOT(spread[c] / _LB_NR + slack);

  for (r = 0; r < _LB_NR; r++)
    for (c = 0; c < _LB_NC; c++)
      table[r][c] = (table[r][c] - centre[c]) / spread[c];
#pragma endscop

}


int main(int argc, char** argv)
{
  int nr = NR;
  int nc = NC;

  LB_NEW_MAT(table,ELEM,NR,NC,nr,nc);
  LB_NEW_VEC(centre,ELEM,NC,nc);
  LB_NEW_VEC(spread,ELEM,NC,nc);

  fill_inputs (nr, nc, LB_PASS(table));

  lb_begin_region;
  kernel_zscore (nr, nc, LB_PASS(table), LB_PASS(centre), LB_PASS(spread));
  lb_end_region;

  show_results (nr, nc, LB_PASS(table), LB_PASS(spread));

  LB_DELETE(table);
  LB_DELETE(centre);
  LB_DELETE(spread);

  return 0;
}
