/* Copies and memsets. */
#include "driver/driver.h"

static Transfer blocking(size_t bytes)
{
    return (Transfer){bytes, 1, resolve_stream(NULL), false};
}

static Transfer queued(size_t bytes, CUstream stream)
{
    return (Transfer){bytes, 1, resolve_stream(stream), true};
}

static Transfer in_rows(Transfer row, size_t rows)
{
    row.rows = rows;
    return row;
}

CUresult cuMemcpy(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount)
{
    return DRIVER(cuMemcpy, (dst, src, ByteCount), sim_copy(pointer(dst), pointer(src), blocking(ByteCount)));
}

CUresult cuMemcpyAsync(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount, CUstream hStream)
{
    return DRIVER(cuMemcpyAsync, (dst, src, ByteCount, hStream),
                  sim_copy(pointer(dst), pointer(src), queued(ByteCount, hStream)));
}

CUresult cuMemcpyHtoD(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount)
{
    return DRIVER(cuMemcpyHtoD, (dstDevice, srcHost, ByteCount),
                  sim_copy(pointer(dstDevice), srcHost, blocking(ByteCount)));
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount, CUstream hStream)
{
    return DRIVER(cuMemcpyHtoDAsync, (dstDevice, srcHost, ByteCount, hStream),
                  sim_copy(pointer(dstDevice), srcHost, queued(ByteCount, hStream)));
}

CUresult cuMemcpyDtoH(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount)
{
    return DRIVER(cuMemcpyDtoH, (dstHost, srcDevice, ByteCount),
                  sim_copy(dstHost, pointer(srcDevice), blocking(ByteCount)));
}

CUresult cuMemcpyDtoHAsync(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount, CUstream hStream)
{
    return DRIVER(cuMemcpyDtoHAsync, (dstHost, srcDevice, ByteCount, hStream),
                  sim_copy(dstHost, pointer(srcDevice), queued(ByteCount, hStream)));
}

CUresult cuMemcpyDtoD(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount)
{
    return DRIVER(cuMemcpyDtoD, (dstDevice, srcDevice, ByteCount),
                  sim_copy(pointer(dstDevice), pointer(srcDevice), blocking(ByteCount)));
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount, CUstream hStream)
{
    return DRIVER(cuMemcpyDtoDAsync, (dstDevice, srcDevice, ByteCount, hStream),
                  sim_copy(pointer(dstDevice), pointer(srcDevice), queued(ByteCount, hStream)));
}

CUresult cuMemcpyPeer(CUdeviceptr dstDevice, CUcontext dstContext, CUdeviceptr srcDevice,
                      CUcontext srcContext, size_t ByteCount)
{
    return DRIVER(cuMemcpyPeer, (dstDevice, dstContext, srcDevice, srcContext, ByteCount),
                  sim_copy(pointer(dstDevice), pointer(srcDevice), blocking(ByteCount)));
}

CUresult cuMemcpyPeerAsync(CUdeviceptr dstDevice, CUcontext dstContext, CUdeviceptr srcDevice,
                           CUcontext srcContext, size_t ByteCount, CUstream hStream)
{
    return DRIVER(cuMemcpyPeerAsync, (dstDevice, dstContext, srcDevice, srcContext, ByteCount, hStream),
                  sim_copy(pointer(dstDevice), pointer(srcDevice), queued(ByteCount, hStream)));
}

static CUresult copy_rows(const CUDA_MEMCPY2D *copy, Transfer row)
{
    return sim_copy(copy->dstMemoryType == CU_MEMORYTYPE_HOST ? copy->dstHost : pointer(copy->dstDevice),
                    copy->srcMemoryType == CU_MEMORYTYPE_HOST ? copy->srcHost : pointer(copy->srcDevice),
                    in_rows(row, copy->Height));
}

CUresult cuMemcpy2D(const CUDA_MEMCPY2D *pCopy)
{
    return DRIVER(cuMemcpy2D, (pCopy), copy_rows(pCopy, blocking(pCopy->WidthInBytes)));
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D *pCopy, CUstream hStream)
{
    return DRIVER(cuMemcpy2DAsync, (pCopy, hStream), copy_rows(pCopy, queued(pCopy->WidthInBytes, hStream)));
}

CUresult cuMemsetD8(CUdeviceptr dstDevice, unsigned char uc, size_t N)
{
    return DRIVER(cuMemsetD8, (dstDevice, uc, N), sim_memset(pointer(dstDevice), uc, blocking(N)));
}

CUresult cuMemsetD8Async(CUdeviceptr dstDevice, unsigned char uc, size_t N, CUstream hStream)
{
    return DRIVER(cuMemsetD8Async, (dstDevice, uc, N, hStream),
                  sim_memset(pointer(dstDevice), uc, queued(N, hStream)));
}

CUresult cuMemsetD32(CUdeviceptr dstDevice, unsigned ui, size_t N)
{
    return DRIVER(cuMemsetD32, (dstDevice, ui, N), sim_memset(pointer(dstDevice), ui, blocking(4 * N)));
}

CUresult cuMemsetD32Async(CUdeviceptr dstDevice, unsigned ui, size_t N, CUstream hStream)
{
    return DRIVER(cuMemsetD32Async, (dstDevice, ui, N, hStream),
                  sim_memset(pointer(dstDevice), ui, queued(4 * N, hStream)));
}

CUresult cuMemsetD2D8(CUdeviceptr dstDevice, size_t dstPitch, unsigned char uc, size_t Width, size_t Height)
{
    return DRIVER(cuMemsetD2D8, (dstDevice, dstPitch, uc, Width, Height),
                  sim_memset(pointer(dstDevice), uc, in_rows(blocking(Width), Height)));
}

CUresult cuMemsetD2D8Async(CUdeviceptr dstDevice, size_t dstPitch, unsigned char uc, size_t Width,
                           size_t Height, CUstream hStream)
{
    return DRIVER(cuMemsetD2D8Async, (dstDevice, dstPitch, uc, Width, Height, hStream),
                  sim_memset(pointer(dstDevice), uc, in_rows(queued(Width, hStream), Height)));
}
