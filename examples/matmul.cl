/* assay run conformance --op matmul --dtype f32 -b opencl:source=matmul.cl */
__kernel void matmul(long m, long n, long k, float alpha, float beta, __global const float *a,
                     long a_start, long a_row, long a_column, __global const float *b, long b_start,
                     long b_row, long b_column, __global float *c, long c_start, long c_row,
                     long c_column) {
    long i = get_global_id(1);
    long j = get_global_id(0);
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
