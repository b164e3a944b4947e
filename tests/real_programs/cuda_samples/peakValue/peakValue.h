#ifndef PEAK_VALUE_H_
#define PEAK_VALUE_H_

// Each leaves one value a block in d_peaks. The greatest of those is the peak.
template <class T>
void findPeak0(int count, int threads, int blocks, T *d_values, T *d_peaks);

template <class T>
void findPeak1(int count, int threads, int blocks, T *d_values, T *d_peaks);

template <class T>
void findPeak2(int count, int threads, int blocks, T *d_values, T *d_peaks);

#endif
