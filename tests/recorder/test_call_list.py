"""Holds the list of recorded runtime calls to the toolkit's headers."""

import re
import subprocess
from fnmatch import fnmatchcase

from harness import BUILD, ROOT

# A call that the headers declare is either recorded, or matches a pattern here.
LEFT_OUT = {
    "libraries make it around every launch, and it only reads the thread's or a stream's state": """
        cudaGetDevice cudaGetDeviceCount cudaGetDeviceFlags cudaGetLastError cudaPeekAtLastError
        cudaStreamIsCapturing cudaStreamGet* cudaThreadExchangeStreamCaptureMode cudaPointerGetAttributes
        cudaEventElapsedTime""",
    "it reads a property that the host keeps": """
        cuda*ArrayGet* cudaGetMipmappedArrayLevel cudaGetChannelDesc cudaGet*Object*Desc cudaGetSymbolSize
        cudaDeviceGetCacheConfig cudaDeviceGet*MemPool cudaDeviceGetGraphMemAttribute cudaDeviceGetLimit
        cudaDeviceGet*AtomicCapabilities cudaDeviceGetNvSciSyncAttributes cudaDeviceGetSharedMemConfig
        cudaDeviceGetStreamPriorityRange cudaDeviceGetTexture1DLinearMaxWidth cuda*GetVersion cudaFuncGetName
        cudaFuncGetParamInfo cudaGetDriverEntryPoint* cudaGetExportTable cudaGraph*NodeGet* cudaGraphGet*
        cudaGraphExecGetFlags cudaGraphNodeFindInClone cudaGraphics*GetMapped* cudaHostGet* cudaMemGet*MemPool
        cudaMemPoolGet* cudaLibraryEnumerateKernels cudaLibraryGetKernelCount""",
    "it sets a property or counts a reference on the host": """
        cudaDevice*AsyncNotification cudaLogs* cuda*UserObject* cudaGraphicsResourceSetMapFlags
        cudaSetValidDevices cudaStreamCopyAttributes cudaStreamSetAttribute
        cudaStreamUpdateCaptureDependencies""",
    "CUDA 13 has removed it": """
        cudaThread*Limit cudaThread*CacheConfig cudaSetDoubleFor* cudaLaunchCooperativeKernelMultiDevice""",
}
PATTERNS = [pattern for patterns in LEFT_OUT.values() for pattern in patterns.split()]


def output_of(*command, **options):
    return subprocess.check_output(command, text=True, cwd=ROOT, **options)


def test_every_runtime_call_is_recorded_or_left_out_for_a_reason():
    toolkit = output_of("make", "--silent", "print-CUDA_ROOT").strip()
    source = "#include <cuda_runtime_api.h>\nVERSION CUDART_VERSION"
    header = output_of("cc", "-E", "-P", f"-I{toolkit}/include", "-", input=source)
    major = int(header.split()[-1]) // 1000
    declared = set(re.findall(r"cudaError_t\s+(cuda\w+)\s*\(", header))
    symbols = output_of("nm", "--dynamic", "--defined-only", BUILD / "lib/libkernspan.so")
    wrapped = set(re.findall(rf" (cuda\w+)@+libcudart.so.{major}", symbols))
    left_out = {name for name in declared if any(fnmatchcase(name, pattern) for pattern in PATTERNS)}
    assert len(declared) > 250
    assert declared - wrapped - left_out == set()
    assert wrapped & left_out == set()
