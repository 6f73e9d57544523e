// The addon's groups of functions. lib/native.ts gives their types.
#pragma once

#include <napi.h>

namespace vma::addon {

void registerCards(Napi::Object exports);
void registerPinning(Napi::Object exports);
void registerLifetime(Napi::Object exports);
void registerElements(Napi::Object exports);
void registerTransfers(Napi::Object exports);
void registerGrowth(Napi::Object exports);
void registerSnapshots(Napi::Object exports);
void registerTables(Napi::Object exports);
void registerJobs(Napi::Object exports);
void registerProfiler(Napi::Object exports);
void registerFiles(Napi::Object exports);

/// All of them.
Napi::Object registerAll(Napi::Env env, Napi::Object exports);

}  // namespace vma::addon
