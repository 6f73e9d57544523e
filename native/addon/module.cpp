#include "addon/exports.h"

using vma::addon::registerAll;

NODE_API_MODULE(vma, registerAll)
