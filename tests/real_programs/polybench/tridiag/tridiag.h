/* tridiag.h: problem sizes and element type. */
#ifndef TRIDIAG_H
# define TRIDIAG_H

# if !defined(TINY_PROBLEM) && !defined(SMALL_PROBLEM) && !defined(MEDIUM_PROBLEM) && !defined(LARGE_PROBLEM)
#  define MEDIUM_PROBLEM
# endif

# if !defined(NL) && !defined(NS)
#  ifdef TINY_PROBLEM
#   define NL 15
#   define NS 20
#  endif

#  ifdef SMALL_PROBLEM
#   define NL 110
#   define NS 131
#  endif

#  ifdef MEDIUM_PROBLEM
#   define NL 600
#   define NS 512
#  endif

#  ifdef LARGE_PROBLEM
#   define NL 2500
#   define NS 2048
#  endif
# endif

# define _LB_NL LB_BOUND(NL,nl)
# define _LB_NS LB_BOUND(NS,ns)

# if !defined(ELEM_IS_INT) && !defined(ELEM_IS_FLOAT) && !defined(ELEM_IS_DOUBLE)
#  define ELEM_IS_DOUBLE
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

#endif /* !TRIDIAG_H */
