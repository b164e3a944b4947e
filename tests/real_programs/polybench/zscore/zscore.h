/* zscore.h: problem sizes and element type. */
#ifndef ZSCORE_H
# define ZSCORE_H

# if !defined(TINY_PROBLEM) && !defined(SMALL_PROBLEM) && !defined(MEDIUM_PROBLEM) && !defined(LARGE_PROBLEM)
#  define MEDIUM_PROBLEM
# endif

# if !defined(NR) && !defined(NC)
#  ifdef TINY_PROBLEM
#   define NR 23
#   define NC 18
#  endif

#  ifdef SMALL_PROBLEM
#   define NR 150
#   define NC 101
#  endif

#  ifdef MEDIUM_PROBLEM
#   define NR 900
#   define NC 512
#  endif

#  ifdef LARGE_PROBLEM
#   define NR 3000
#   define NC 2048
#  endif
# endif

# define _LB_NR LB_BOUND(NR,nr)
# define _LB_NC LB_BOUND(NC,nc)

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

#endif /* !ZSCORE_H */
