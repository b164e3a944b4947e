/* loopbench.c: the allocator and the timer. */
#define _POSIX_C_SOURCE 200809L
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <loopbench.h>

#ifndef LB_EVICT_BYTES
# define LB_EVICT_BYTES (24 << 20)
#endif

static struct timespec lb_began;


void *lb_allocate (size_t bytes)
{
  void *block = NULL;

  if (posix_memalign (&block, 64, bytes) != 0)
    {
      fprintf (stderr, "loopbench: no room for %zu bytes\n", bytes);
      exit (EXIT_FAILURE);
    }
  return memset (block, 0, bytes);
}


/* Every kernel starts with cold caches. */
static
void lb_evict (void)
{
  volatile char *filler = lb_allocate (LB_EVICT_BYTES);
  int at;

  for (at = 0; at < LB_EVICT_BYTES; at += 64)
    filler[at]++;
  free ((void *) filler);
}


void lb_clock_begin (void)
{
  lb_evict ();
  clock_gettime (CLOCK_MONOTONIC, &lb_began);
}


void lb_clock_end (void)
{
  struct timespec now;

  clock_gettime (CLOCK_MONOTONIC, &now);
  fprintf (stderr, "%.6f s\n", (now.tv_sec - lb_began.tv_sec) + 1e-9 * (now.tv_nsec - lb_began.tv_nsec));
}
