/* smooth-2d.c: repeated five-point smoothing of a plate with fixed edges. */

#include <stdio.h>
#include <unistd.h>
#include <string.h>
#include <math.h>

#include <loopbench.h>

#include "smooth-2d.h"


static
void fill_inputs(int ny, int nx,
		 ELEM LB_MAT(plate,NY,NX,ny,nx))
{
  int y, x;

  for (y = 0; y < ny; y++)
    for (x = 0; x < nx; x++)
      plate[y][x] = (ELEM) ((y * y + 9 * x) % 128) / 4;
}


static
void show_results(int ny, int nx,
		  ELEM LB_MAT(plate,NY,NX,ny,nx))
{
  int y, x;

  LB_SHOW_OPEN("plate");
  for (y = 0; y < ny; y++)
    for (x = 0; x < nx; x++)
      LB_SHOW(y * nx + x, plate[y][x]);
  LB_SHOW_CLOSE;
}


static inline
void write_back(int nx, ELEM *to, const ELEM *from)
{
  if (_LB_NX > 2)
    memcpy (to + 1, from + 1, (_LB_NX - 2) * sizeof (ELEM));
}


/* The timed region. */
static
void kernel_smooth_2d(int rounds, int ny, int nx,
		      ELEM LB_MAT(plate,NY,NX,ny,nx),
		      ELEM LB_MAT(next,NY,NX,ny,nx))
{
  int t, y, x;

#pragma scop
  for (t = 0; t < _LB_ROUNDS; t++)
    {
      for (y = 1; y < _LB_NY - 1; y++)
	{
	  for (x = 1; x < _LB_NX - 1; x++)
	    next[y][x] = LITERAL(0.5) * plate[y][x]
	      + LITERAL(0.125) * (plate[y-1][x] + plate[y+1][x] + plate[y][x-1] + plate[y][x+1]);
	  write_back (nx, plate[y], next[y]);
	}
    }
#pragma endscop

}


int main(int argc, char** argv)
{
  int rounds = ROUNDS;
  int ny = NY;
  int nx = NX;

  LB_NEW_MAT(plate,ELEM,NY,NX,ny,nx);
  LB_NEW_MAT(next,ELEM,NY,NX,ny,nx);

  fill_inputs (ny, nx, LB_PASS(plate));

  lb_begin_region;
  kernel_smooth_2d (rounds, ny, nx, LB_PASS(plate), LB_PASS(next));
  lb_end_region;

  show_results (ny, nx, LB_PASS(plate));

  LB_DELETE(plate);
  LB_DELETE(next);

  return 0;
}
