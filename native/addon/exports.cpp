#include "addon/exports.h"

#include "addon/environment.h"
#include "base/platform.h"

namespace vma::addon {

Napi::Object registerAll(Napi::Env env, Napi::Object exports) {
  platform::keepThisModuleLoaded();
  Environment::install(env);
  registerEnvironment(exports);
  registerCards(exports);
  registerPinning(exports);
  registerLifetime(exports);
  registerElements(exports);
  registerTransfers(exports);
  registerGrowth(exports);
  registerSnapshots(exports);
  registerTables(exports);
  registerJobs(exports);
  registerProfiler(exports);
  registerFiles(exports);
  return exports;
}

}  // namespace vma::addon
