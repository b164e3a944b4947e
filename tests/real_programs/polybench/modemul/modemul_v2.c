/* modemul.c: product of a three-way tensor and a matrix along the first mode. */

#include <stdio.h>
#include <unistd.h>
#include <string.h>
#include <math.h>

#include <loopbench.h>

#include "modemul.h"


static
void fill_inputs(int na, int nb, int nc, int nk,
		 ELEM LB_CUBE(T,NK,NB,NC,nk,nb,nc),
		 ELEM LB_MAT(U,NA,NK,na,nk))
{
  int a, b, c, k;

  for (k = 0; k < nk; k++)
    for (b = 0; b < nb; b++)
      for (c = 0; c < nc; c++)
	T[k][b][c] = (ELEM) ((k * b + 5 * c + k) % 43) / 16;
  for (a = 0; a < na; a++)
    for (k = 0; k < nk; k++)
      U[a][k] = (ELEM) ((3 * a + k * k) % 23 - 11) / 8;
}


static
void show_results(int na, int nb, int nc,
		  ELEM LB_CUBE(R,NA,NB,NC,na,nb,nc))
{
  int a, b, c;

  LB_SHOW_OPEN("R");
  for (a = 0; a < na; a++)
    for (b = 0; b < nb; b++)
      for (c = 0; c < nc; c++)
	LB_SHOW((a * nb + b) * nc + c, R[a][b][c]);
  LB_SHOW_CLOSE;
}


/* The timed region. */
void kernel_modemul(int na, int nb, int nc, int nk,
		    ELEM LB_CUBE(R,NA,NB,NC,na,nb,nc),
		    ELEM LB_CUBE(T,NK,NB,NC,nk,nb,nc),
		    ELEM LB_MAT(U,NA,NK,na,nk))
{
  int a, b, c, k;

#pragma scop
  for (b = 0; b < _LB_NB; b++)
    for (a = 0; a < _LB_NA; a++)
      {
	ELEM *restrict fibre = R[a][b];
	for (c = 0; c < _LB_NC; c++)
	  fibre[c] = LITERAL(0.0);
	for (k = 0; k < _LB_NK; k++)
	  {
	    ELEM weight = U[a][k];
	    for (c = 0; c < _LB_NC; c++)
	      fibre[c] += weight * T[k][b][c];
	  }
      }
#pragma endscop

}


int main(int argc, char** argv)
{
  int na = NA;
  int nb = NB;
  int nc = NC;
  int nk = NK;

  LB_NEW_CUBE(R,ELEM,NA,NB,NC,na,nb,nc);
  LB_NEW_CUBE(T,ELEM,NK,NB,NC,nk,nb,nc);
  LB_NEW_MAT(U,ELEM,NA,NK,na,nk);

  fill_inputs (na, nb, nc, nk, LB_PASS(T), LB_PASS(U));

  lb_begin_region;
  kernel_modemul (na, nb, nc, nk, LB_PASS(R), LB_PASS(T), LB_PASS(U));
  lb_end_region;

  show_results (na, nb, nc, LB_PASS(R));

  LB_DELETE(R);
  LB_DELETE(T);
  LB_DELETE(U);

  return 0;
}
