#pragma once

// An extern __shared__ array has one type in a whole file, so a template
// cannot declare it as T. This converts it instead.
template <class T>
struct BlockScratch {
  __device__ inline operator T *() const {
    extern __shared__ int scratchWords[];
    return reinterpret_cast<T *>(scratchWords);
  }
};

// Doubles need an array of their own for its alignment.
template <>
struct BlockScratch<double> {
  __device__ inline operator double *() const {
    extern __shared__ double scratchDoubles[];
    return scratchDoubles;
  }
};
