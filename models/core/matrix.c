#include "models/core/matrix.h"

#include <sys/mman.h>

bool kg_multiply_reserve(void) {
    const size_t size = (size_t)129 << 20;
    void *room = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED)
        return false;
    munmap(room, size);
    // Unlike sgemm, this takes the buffer however small its matrix is. OpenBLAS then keeps it.
    float one = 1, square = 0;
    cblas_ssyrk(CblasRowMajor, CblasLower, CblasNoTrans, 1, 1, 1, &one, 1, 0, &square, 1);
    return true;
}
