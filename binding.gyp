{
  'target_defaults': {
    'include_dirs': [
      'native',
      '<(SHARED_INTERMEDIATE_DIR)',
      '<!(node -p "require(\'node-addon-api\').include_dir")',
    ],
    'defines': [
      'NAPI_VERSION=8',
      'NAPI_CPP_EXCEPTIONS',
      'NODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS',
    ],
    'cflags!': ['-fno-exceptions', '-O3'],
    'cflags_cc!': ['-fno-exceptions', '-fno-rtti', '-std=gnu++17'],
    'cflags_cc': ['-std=c++20', '-O2', '-fvisibility=hidden'],
    'conditions': [
      ['OS=="linux"', {'libraries': ['-ldl']}],
    ],
    # Node's common.gypi turns exceptions and RTTI off and chooses C++17, and it overrides plain
    # settings here. Only target_conditions are applied after it.
    'target_conditions': [
      ['OS=="mac"', {
        'xcode_settings': {
          'CLANG_CXX_LANGUAGE_STANDARD': 'c++20',
          'GCC_ENABLE_CPP_EXCEPTIONS': 'YES',
          'GCC_ENABLE_CPP_RTTI': 'YES',
          'GCC_SYMBOLS_PRIVATE_EXTERN': 'YES',
          'MACOSX_DEPLOYMENT_TARGET': '11.0',
        },
      }],
      ['OS=="win"', {
        'defines!': ['_HAS_EXCEPTIONS=0'],
        'defines': ['_HAS_EXCEPTIONS=1'],
        # A configuration's settings override the target's.
        'configurations': {
          'Release': {'msvs_settings': {'VCCLCompilerTool': {'RuntimeTypeInfo': 'true'}}},
        },
        'msvs_settings': {
          'VCCLCompilerTool': {
            'AdditionalOptions!': ['-std:c++17'],
            'AdditionalOptions': ['-std:c++20', '/utf-8'],
            'ExceptionHandling': 1,
          },
        },
      }],
    ],
  },
  'targets': [
    {
      'target_name': 'vma_core',
      'type': 'static_library',
      'sources': ['<!@(node scripts/list-sources.js)'],
      'actions': [
        {
          'action_name': 'embed_storage_kernels',
          'inputs': ['scripts/embed-kernel.js', 'native/device/opencl/storage.cl'],
          'outputs': ['<(SHARED_INTERMEDIATE_DIR)/storage_cl.h'],
          'action': ['node', '<@(_inputs)', '<@(_outputs)', 'kStorageSource'],
        },
        {
          'action_name': 'embed_waiting_kernel',
          'inputs': ['scripts/embed-kernel.js', 'native/device/opencl/waiting.cl'],
          'outputs': ['<(SHARED_INTERMEDIATE_DIR)/waiting_cl.h'],
          'action': ['node', '<@(_inputs)', '<@(_outputs)', 'kWaitingSource'],
        },
      ],
    },
    {
      'target_name': 'vma',
      'dependencies': ['vma_core'],
      'sources': ['native/addon/module.cpp'],
    },
  ],
  'conditions': [
    # Only a checkout has the tests' own addon.
    ['<!(node -p "Number(fs.existsSync(\'test/native\'))")==1', {
      'targets': [
        {
          'target_name': 'vma_test',
          'dependencies': ['vma_core'],
          'sources': ['test/native/test_addon.cpp', 'test/native/rigged_device.cpp'],
        },
      ],
    }],
  ],
}
