/*
 * loopbench.h: arrays and timers for every benchmark of the suite.
 *
 * Build a benchmark with `-I ../utilities ../utilities/loopbench.c'.
 *
 *   -DLB_TIME          prints the kernel's time on stderr
 *   -DLB_VLA           sizes array parameters by the size arguments
 *   -DLB_CONST_BOUNDS  bounds loops by the size macros
 *   -DLB_RESTRICT      marks array parameters restrict
 *   -DLB_PAD=n         adds n elements to every dimension
 */
#ifndef LOOPBENCH_H
# define LOOPBENCH_H

# include <stdio.h>
# include <stdlib.h>

# ifndef LB_PAD
#  define LB_PAD 0
# endif

# ifdef LB_VLA
#  define LB_EXTENT(macro,arg) arg + LB_PAD
# else
#  define LB_EXTENT(macro,arg) macro + LB_PAD
# endif

# ifdef LB_CONST_BOUNDS
#  define LB_BOUND(macro,arg) macro
# else
#  define LB_BOUND(macro,arg) arg
# endif

# ifdef LB_RESTRICT
#  define LB_QUAL restrict
# else
#  define LB_QUAL
# endif

/* Array parameters. */
# define LB_VEC(v,D1,d1) v[LB_QUAL LB_EXTENT(D1,d1)]
# define LB_MAT(v,D1,D2,d1,d2) v[LB_QUAL LB_EXTENT(D1,d1)][LB_EXTENT(D2,d2)]
# define LB_CUBE(v,D1,D2,D3,d1,d2,d3) v[LB_QUAL LB_EXTENT(D1,d1)][LB_EXTENT(D2,d2)][LB_EXTENT(D3,d3)]

/* Arrays on the heap. LB_PASS makes an argument of one. */
# define LB_NEW_VEC(v,type,D1,d1) \
  type (*v)[LB_EXTENT(D1,d1)] = lb_allocate (sizeof (*v))
# define LB_NEW_MAT(v,type,D1,D2,d1,d2) \
  type (*v)[LB_EXTENT(D1,d1)][LB_EXTENT(D2,d2)] = lb_allocate (sizeof (*v))
# define LB_NEW_CUBE(v,type,D1,D2,D3,d1,d2,d3) \
  type (*v)[LB_EXTENT(D1,d1)][LB_EXTENT(D2,d2)][LB_EXTENT(D3,d3)] = lb_allocate (sizeof (*v))
# define LB_PASS(v) *v
# define LB_DELETE(v) free ((void *) v)

/* Results. */
# define LB_OUT stdout
# define LB_SHOW_OPEN(name) fprintf (LB_OUT, "array %s {", name)
# define LB_SHOW(count,value) \
  fprintf (LB_OUT, "%s" ELEM_FORMAT, (count) % 12 ? " " : "\n", value)
# define LB_SHOW_CLOSE fprintf (LB_OUT, "\n}\n")

# ifdef LB_TIME
#  define lb_begin_region lb_clock_begin ()
#  define lb_end_region lb_clock_end ()
# else
#  define lb_begin_region
#  define lb_end_region
# endif

extern void *lb_allocate (size_t bytes);
extern void lb_clock_begin (void);
extern void lb_clock_end (void);

#endif /* !LOOPBENCH_H */
