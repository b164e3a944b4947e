/* tropical.c: min-plus product, the cheapest route with one change. */

#include <stdio.h>
#include <unistd.h>
#include <string.h>
#include <math.h>

#include <loopbench.h>

#include "tropical.h"

#define cheaper(a,b) ((a) < (b) ? (a) : (b))


static
void fill_inputs(int n,
		 ELEM LB_MAT(best,N,N,n,n),
		 ELEM LB_MAT(first,N,N,n,n),
		 ELEM LB_MAT(second,N,N,n,n))
{
  int u, v;

  for (u = 0; u < n; u++)
    for (v = 0; v < n; v++)
      {
	best[u][v] = 40 + (u * 11 + v * 29) % 400;
	first[u][v] = 1 + (u * u + 13 * v) % 311;
	second[u][v] = 1 + (u * 37 + v * v * 3) % 283;
      }
}


static
void show_results(int n,
		  ELEM LB_MAT(best,N,N,n,n))
{
  int u, v;

  LB_SHOW_OPEN("best");
  for (u = 0; u < n; u++)
    for (v = 0; v < n; v++)
      LB_SHOW(u * n + v, best[u][v]);
  LB_SHOW_CLOSE;
}


/* The timed region. */
static
void kernel_tropical(int n,
		     ELEM LB_MAT(best,N,N,n,n),
		     ELEM LB_MAT(first,N,N,n,n),
		     ELEM LB_MAT(second,N,N,n,n))
{
  int u, v, via;

#pragma scop
  for (u = 0; u < _LB_N; u++)
    for (via = 0; via < _LB_N; via++)
      {
	ELEM so_far = first[u][via];
	for (v = 0; v < _LB_N; v++)
	  best[u][v] = cheaper(best[u][v], so_far + second[v][via]);
      }
#pragma endscop

}


int main(int argc, char** argv)
{
  int n = N;

  LB_NEW_MAT(best,ELEM,N,N,n,n);
  LB_NEW_MAT(first,ELEM,N,N,n,n);
  LB_NEW_MAT(second,ELEM,N,N,n,n);

  fill_inputs (n, LB_PASS(best), LB_PASS(first), LB_PASS(second));

  lb_begin_region;
  kernel_tropical (n, LB_PASS(best), LB_PASS(first), LB_PASS(second));
  lb_end_region;

  show_results (n, LB_PASS(best));

  LB_DELETE(best);
  LB_DELETE(first);
  LB_DELETE(second);

  return 0;
}
