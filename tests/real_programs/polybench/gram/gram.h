/* gram.h: problem sizes and element type. */
#ifndef GRAM_H
# define GRAM_H

# if !defined(TINY_PROBLEM) && !defined(SMALL_PROBLEM) && !defined(MEDIUM_PROBLEM) && !defined(LARGE_PROBLEM)
#  define MEDIUM_PROBLEM
# endif

# if !defined(NS) && !defined(NF)
#  ifdef TINY_PROBLEM
#   define NS 19
#   define NF 14
#  endif

#  ifdef SMALL_PROBLEM
#   define NS 70
#   define NF 53
#  endif

#  ifdef MEDIUM_PROBLEM
#   define NS 260
#   define NF 200
#  endif

#  ifdef LARGE_PROBLEM
#   define NS 1100
#   define NF 900
#  endif
# endif

# define _LB_NS LB_BOUND(NS,ns)
# define _LB_NF LB_BOUND(NF,nf)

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

#endif /* !GRAM_H */
