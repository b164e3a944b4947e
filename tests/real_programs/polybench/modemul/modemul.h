/* modemul.h: problem sizes and element type. */
#ifndef MODEMUL_H
# define MODEMUL_H

# if !defined(TINY_PROBLEM) && !defined(SMALL_PROBLEM) && !defined(MEDIUM_PROBLEM) && !defined(LARGE_PROBLEM)
#  define MEDIUM_PROBLEM
# endif

# if !defined(NA) && !defined(NB) && !defined(NC) && !defined(NK)
#  ifdef TINY_PROBLEM
#   define NA 7
#   define NB 9
#   define NC 10
#   define NK 6
#  endif

#  ifdef SMALL_PROBLEM
#   define NA 22
#   define NB 19
#   define NC 27
#   define NK 25
#  endif

#  ifdef MEDIUM_PROBLEM
#   define NA 60
#   define NB 48
#   define NC 64
#   define NK 56
#  endif

#  ifdef LARGE_PROBLEM
#   define NA 180
#   define NB 150
#   define NC 200
#   define NK 170
#  endif
# endif

# define _LB_NA LB_BOUND(NA,na)
# define _LB_NB LB_BOUND(NB,nb)
# define _LB_NC LB_BOUND(NC,nc)
# define _LB_NK LB_BOUND(NK,nk)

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

#endif /* !MODEMUL_H */
