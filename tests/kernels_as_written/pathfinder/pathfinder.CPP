#include <algorithm>
#include <iostream>
using namespace std;

extern "C" {
void pathfinder(const int *wall, int *result, unsigned rows, unsigned cols) {
    int *source = new int[cols];
    copy(wall, wall + cols, result);
    for (unsigned t = 1; t < rows; t++) {
        copy(result, result + cols, source);
        for (unsigned n = 0; n < cols; n++)
            result[n] = wall[t * cols + n] + min({source[n], source[n ? n - 1 : n], source[min(n + 1, cols - 1)]});
    }
    delete[] source;
}
}

int main() { cout << "usage: pathfinder width steps" << endl; }
