// Thrust, whose code is inlined into the program. SIM_KERNELS=Onesweep=200us,=100us
// Expected: operators, owners and lines are this file's, with -g as without.
#include <thrust/device_vector.h>
#include <thrust/host_vector.h>
#include <thrust/reduce.h>
#include <thrust/sort.h>
#include <thrust/transform.h>
typedef thrust::device_vector<float> V;
void normalize(V &v)
{
    thrust::transform(v.begin(), v.end(), v.begin(), [] __device__(float x) { return x * 2; });
}
void shift(V &v)
{
    thrust::transform(v.begin(), v.end(), v.begin(), [] __device__(float x) { return x + 2; });
}
void rank_keys(V &v)
{
    V copy = v;
    thrust::sort(copy.begin(), copy.end());
}
float total(V &v)
{
    return thrust::reduce(v.begin(), v.end());
}
float peek(V &v)
{
    float s = 0;
    for (int i = 0; i < 30; i++)
        s += v[i];
    return s;
}
int main()
{
    thrust::host_vector<float> h(1 << 22);
    V v = h;
    float s = 0;
    for (int i = 0; i < 30; i++) {
        normalize(v);
        shift(v);
        rank_keys(v);
        s += total(v);
        s += peek(v);
    }
    return s == 12345;
}
