/* assay run conformance --op matmul --dtype f32 -b cuda:source=matmul.cu */
extern "C" __global__ void matmul(long m, long n, long k, float alpha, float beta, const float *a,
                                  long a_start, long a_row, long a_column, const float *b,
                                  long b_start, long b_row, long b_column, float *c, long c_start,
                                  long c_row, long c_column) {
    long i = (long)blockIdx.y * blockDim.y + threadIdx.y;
    long j = (long)blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= m || j >= n) {
        return;
    }
    float sum = 0;
    for (long l = 0; alpha != 0 && l < k; l++) {
        sum += a[a_start + i * a_row + l * a_column] * b[b_start + l * b_row + j * b_column];
    }
    c += c_start + i * c_row + j * c_column;
    *c = alpha * sum + (beta != 0 ? beta * *c : 0);
}
