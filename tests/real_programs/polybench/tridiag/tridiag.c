/* tridiag.c: solves one tridiagonal system in each column. */

#include <stdio.h>
#include <unistd.h>
#include <string.h>
#include <math.h>

#include <loopbench.h>

#include "tridiag.h"


static
void fill_inputs(int nl, int ns,
		 ELEM LB_VEC(side,NL,nl),
		 ELEM LB_MAT(diag,NL,NS,nl,ns),
		 ELEM LB_MAT(rhs,NL,NS,nl,ns))
{
  int l, s;

  for (l = 0; l < nl; l++)
    {
      side[l] = (ELEM) (l % 7 + 1) / -8;
      for (s = 0; s < ns; s++)
	{
	  diag[l][s] = 3 + (ELEM) ((l + 2 * s) % 19) / 16;
	  rhs[l][s] = (ELEM) ((l * s + l) % 53) / 4;
	}
    }
}


static
void show_results(int nl, int ns,
		  ELEM LB_MAT(rhs,NL,NS,nl,ns))
{
  int l, s;

  LB_SHOW_OPEN("solution");
  for (l = 0; l < nl; l++)
    for (s = 0; s < ns; s++)
      LB_SHOW(l * ns + s, rhs[l][s]);
  LB_SHOW_CLOSE;
}


/* The timed region. side[l] couples levels l-1 and l. The pivots replace
   diag, and the solution replaces rhs. */
static
void kernel_tridiag(int nl, int ns,
		    ELEM LB_VEC(side,NL,nl),
		    ELEM LB_MAT(diag,NL,NS,nl,ns),
		    ELEM LB_MAT(rhs,NL,NS,nl,ns))
{
  int l, s;
  ELEM ratio;

#pragma scop
  for (s = 0; s < _LB_NS; s++)
    {
      for (l = 1; l < _LB_NL; l++)
	{
	  ratio = side[l] / diag[l-1][s];
	  diag[l][s] -= ratio * side[l];
	  rhs[l][s] -= ratio * rhs[l-1][s];
	}
      rhs[_LB_NL-1][s] /= diag[_LB_NL-1][s];
      for (l = _LB_NL - 2; l >= 0; l--)
	rhs[l][s] = (rhs[l][s] - side[l+1] * rhs[l+1][s]) / diag[l][s];
    }
#pragma endscop

}


int main(int argc, char** argv)
{
  int nl = NL;
  int ns = NS;

  LB_NEW_VEC(side,ELEM,NL,nl);
  LB_NEW_MAT(diag,ELEM,NL,NS,nl,ns);
  LB_NEW_MAT(rhs,ELEM,NL,NS,nl,ns);

  fill_inputs (nl, ns, LB_PASS(side), LB_PASS(diag), LB_PASS(rhs));

  lb_begin_region;
  kernel_tridiag (nl, ns, LB_PASS(side), LB_PASS(diag), LB_PASS(rhs));
  lb_end_region;

  show_results (nl, ns, LB_PASS(rhs));

  LB_DELETE(side);
  LB_DELETE(diag);
  LB_DELETE(rhs);

  return 0;
}
