/* Callable from Fortran: everything by reference. */
void daxpy_(const int *n, const double *da, const double dx[], double dy[]) {
    register int i;
    for (i = 0; i < *n; i++) dy[i] += *da * dx[i];
}
