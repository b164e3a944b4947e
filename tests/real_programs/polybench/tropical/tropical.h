/* tropical.h: problem sizes and element type. */
#ifndef TROPICAL_H
# define TROPICAL_H

# if !defined(TINY_PROBLEM) && !defined(SMALL_PROBLEM) && !defined(MEDIUM_PROBLEM) && !defined(LARGE_PROBLEM)
#  define MEDIUM_PROBLEM
# endif

# if !defined(N)
#  ifdef TINY_PROBLEM
#   define N 17
#  endif

#  ifdef SMALL_PROBLEM
#   define N 66
#  endif

#  ifdef MEDIUM_PROBLEM
#   define N 220
#  endif

#  ifdef LARGE_PROBLEM
#   define N 1000
#  endif
# endif

# define _LB_N LB_BOUND(N,n)

# if !defined(ELEM_IS_INT) && !defined(ELEM_IS_FLOAT) && !defined(ELEM_IS_DOUBLE)
#  define ELEM_IS_INT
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

#endif /* !TROPICAL_H */
