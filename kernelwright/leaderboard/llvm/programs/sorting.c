/* Sorts the numbers that it reads in three ways, and counts the comparisons. */
#include <stdio.h>
#include <string.h>

#define MOST 256

static long comparisons;

static int before(int a, int b) {
    comparisons++;
    return a < b;
}

static void swap(int *a, int *b) {
    int kept = *a;
    *a = *b;
    *b = kept;
}

void quick_sort(int *v, int n) {
    if (n < 2) return;
    int last = 0;
    swap(&v[0], &v[n / 2]);
    for (int i = 1; i < n; i++)
        if (before(v[i], v[0])) swap(&v[++last], &v[i]);
    swap(&v[0], &v[last]);
    quick_sort(v, last);
    quick_sort(v + last + 1, n - last - 1);
}

void merge_sort(int *v, int n) {
    int merged[MOST], half = n / 2, i = 0, j = half, k = 0;
    if (n < 2) return;
    merge_sort(v, half);
    merge_sort(v + half, n - half);
    while (i < half && j < n) {
        if (before(v[j], v[i])) merged[k++] = v[j++];
        else merged[k++] = v[i++];
    }
    while (i < half) merged[k++] = v[i++];
    memcpy(v, merged, k * sizeof *v);
}

void shell_sort(int *v, int n) {
    for (int gap = n / 2; gap > 0; gap /= 2)
        for (int i = gap; i < n; i++)
            for (int j = i; j >= gap && before(v[j], v[j - gap]); j -= gap) swap(&v[j], &v[j - gap]);
}

int main(void) {
    void (*const sorts[])(int *, int) = {quick_sort, merge_sort, shell_sort};
    int numbers[MOST], copy[MOST], n = 0;
    while (n < MOST && scanf("%d", &numbers[n]) == 1) n++;
    for (int s = 0; s < 3; s++) {
        memcpy(copy, numbers, n * sizeof *copy);
        comparisons = 0;
        sorts[s](copy, n);
        for (int i = 0; i < n; i++) printf("%d ", copy[i]);
        printf("(%ld)\n", comparisons);
    }
    return 0;
}
