// The one function of bcryptprimitives.dll, which Wine 8 lacks, that jest's native resolver needs.
#include <windows.h>
// This must follow windows.h.
#include <ntsecapi.h>

extern "C" __declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE data, SIZE_T size) {
  return RtlGenRandom(data, static_cast<ULONG>(size));
}
