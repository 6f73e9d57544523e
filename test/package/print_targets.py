"""A generator for gyp that prints, as JSON, the settings of each target's Release build."""
import json

generator_default_variables = {
    "CONFIGURATION_NAME": "Release",
    "EXECUTABLE_PREFIX": "",
    "EXECUTABLE_SUFFIX": "",
    "INTERMEDIATE_DIR": "intermediate",
    "PRODUCT_DIR": "product",
    "SHARED_INTERMEDIATE_DIR": "shared",
    "SHARED_LIB_SUFFIX": "",
    "STATIC_LIB_PREFIX": "",
    "STATIC_LIB_SUFFIX": "",
}


def GenerateOutput(target_list, target_dicts, data, params):
    targets = target_dicts.values()
    print(json.dumps({it["target_name"]: it["configurations"]["Release"] for it in targets}))
