// Common idioms of C++ around CUDA.
// Expected: memory belongs to Mesh and Solver::step, with no apparent leak; the overloads and the lambdas
// stand apart.
#include <functional>
#include <thread>
#include <vector>
template <class F> __global__ void each(F f)
{
}
__global__ void a(float *)
{
}
__global__ void b(double *)
{
}
template <class T> struct Buffer {
    T *p;
    explicit Buffer(size_t n)
    {
        cudaMalloc(&p, n * sizeof(T));
    }
    ~Buffer()
    {
        cudaFree(p);
    }
};
template <class F> void parallel_for(F f)
{
    each<<<1024, 256>>>(f);
}
namespace
{
struct Mesh {
    Buffer<float> x{1 << 24}, y{1 << 22};
};
} // namespace
struct Solver {
    Buffer<double> r{1 << 20};
    void apply(float *p)
    {
        a<<<1024, 256>>>(p);
    }
    void apply(double *p)
    {
        b<<<1024, 256>>>(p);
    }
    void step(Mesh &m)
    {
        Buffer<float> scratch(1 << 23);
        apply(m.x.p);
        apply(r.p);
        parallel_for([] __device__() {});
        parallel_for([] __device__() {});
    }
};
int main()
{
    Mesh m;
    Solver s;
    std::vector<std::function<void()>> tasks;
    tasks.push_back([&] { a<<<1, 1>>>(m.x.p); });
    tasks.push_back([&] { b<<<1, 1>>>(s.r.p); });
    for (int i = 0; i < 30; i++) {
        s.step(m);
        for (auto &t : tasks)
            t();
    }
    std::thread([&] {
        s.apply(m.x.p);
        cudaDeviceSynchronize();
    }).join();
}
