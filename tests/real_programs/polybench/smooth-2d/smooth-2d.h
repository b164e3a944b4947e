/* smooth-2d.h: problem sizes and element type. */
#ifndef SMOOTH_2D_H
# define SMOOTH_2D_H

# if !defined(TINY_PROBLEM) && !defined(SMALL_PROBLEM) && !defined(MEDIUM_PROBLEM) && !defined(LARGE_PROBLEM)
#  define MEDIUM_PROBLEM
# endif

# if !defined(ROUNDS) && !defined(NY) && !defined(NX)
#  ifdef TINY_PROBLEM
#   define ROUNDS 3
#   define NY 16
#   define NX 21
#  endif

#  ifdef SMALL_PROBLEM
#   define ROUNDS 5
#   define NY 75
#   define NX 90
#  endif

#  ifdef MEDIUM_PROBLEM
#   define ROUNDS 8
#   define NY 300
#   define NX 340
#  endif

#  ifdef LARGE_PROBLEM
#   define ROUNDS 40
#   define NY 1200
#   define NX 1400
#  endif
# endif

# define _LB_ROUNDS LB_BOUND(ROUNDS,rounds)
# define _LB_NY LB_BOUND(NY,ny)
# define _LB_NX LB_BOUND(NX,nx)

# if !defined(ELEM_IS_INT) && !defined(ELEM_IS_FLOAT) && !defined(ELEM_IS_DOUBLE)
#  define ELEM_IS_FLOAT
# endif

# if defined(ELEM_IS_INT)
#  define ELEM int
#  define ELEM_FORMAT "%d"
#  define LITERAL(x) x
# elif defined(ELEM_IS_FLOAT)
#  define ELEM float
#  define ELEM_FORMAT "%.3f"
#  define LITERAL(x) x##f
#  define ROOT(x) sqrtf(x)
# else
#  define ELEM double
#  define ELEM_FORMAT "%.4f"
#  define LITERAL(x) x
#  define ROOT(x) sqrt(x)
# endif

#endif /* !SMOOTH_2D_H */
