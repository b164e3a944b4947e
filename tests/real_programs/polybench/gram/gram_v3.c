/* gram.c: weighted Gram matrix, G := keep * G + gain * X' X. */

#include <stdio.h>
#include <unistd.h>
#include <string.h>
#include <math.h>

#include <loopbench.h>

#include "gram.h"


static
void fill_inputs(int ns, int nf,
		 ELEM *gain,
		 ELEM *keep,
		 ELEM LB_MAT(G,NF,NF,nf,nf),
		 ELEM LB_MAT(X,NS,NF,ns,nf))
{
  int s, p, q;

  *gain = 0.75;
  *keep = 1.25;
  for (s = 0; s < ns; s++)
    for (p = 0; p < nf; p++)
      X[s][p] = (ELEM) ((s * 7 + p * (s + 3)) % 61 - 30) / 32;
  for (p = 0; p < nf; p++)
    for (q = 0; q < nf; q++)
      G[p][q] = (ELEM) ((p + 5 * q) % 17) / 8;
}


static
void show_results(int nf,
		  ELEM LB_MAT(G,NF,NF,nf,nf))
{
  int p, q;

  LB_SHOW_OPEN("G");
  for (p = 0; p < nf; p++)
    for (q = 0; q < nf; q++)
      LB_SHOW(p * nf + q, G[p][q]);
  LB_SHOW_CLOSE;
}


/* The timed region. */
static
void kernel_gram(int ns, int nf,
		 ELEM gain,
		 ELEM keep,
		 ELEM LB_MAT(G,NF,NF,nf,nf),
		 ELEM LB_MAT(X,NS,NF,ns,nf))
{
  int s, p, q;

#pragma scop
  for (p = 0; p < _LB_NF; p++)
    {
      for (q = 0; q < _LB_NF; q++)
	G[p][q] *= keep;
      for (s = 0; s + 1 < _LB_NS; s += 2)
	{
	  ELEM w0 = gain * X[s][p], w1 = gain * X[s+1][p];
	  for (q = 0; q < _LB_NF; q++)
	    G[p][q] = G[p][q] + w0 * X[s][q] + w1 * X[s+1][q];
	}
    }
#pragma endscop

}


int main(int argc, char** argv)
{
  int ns = NS;
  int nf = NF;

  ELEM gain;
  ELEM keep;
  LB_NEW_MAT(G,ELEM,NF,NF,nf,nf);
  LB_NEW_MAT(X,ELEM,NS,NF,ns,nf);

  fill_inputs (ns, nf, &gain, &keep, LB_PASS(G), LB_PASS(X));

  lb_begin_region;
  kernel_gram (ns, nf, gain, keep, LB_PASS(G), LB_PASS(X));
  lb_end_region;

  show_results (nf, LB_PASS(G));

  LB_DELETE(G);
  LB_DELETE(X);

  return 0;
}
