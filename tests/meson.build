criterion = dependency('criterion', required: get_option('tests'), include_type: 'system')
if not criterion.found()
  subdir_done()
endif

faults = files('backends/faulty/fault.c', 'backends/faulty/memory.c', 'backends/faulty/module.c',
  'backends/faulty/numbers.c', 'backends/faulty/shapes.c', 'backends/faulty/state.c')
sound = '-DSOUND_MODULE="@0@"'.format(meson.project_build_root() / 'backends/simd.so')
foreach name, parts : {
  'faulty': [faults, sound],
  'faulty-device': [faults, [sound, '-DON_DEVICE']],
  'scalar': ['backends/scalar.c', []],
  'newer': ['backends/malformed.c', '-DVERSIONS_AHEAD=1'],
  'incomplete': ['backends/malformed.c', '-DVERSIONS_AHEAD=0'],
}
  shared_module(name, parts[0], c_args: parts[1], dependencies: [common, mathematics],
    name_prefix: '', gnu_symbol_visibility: 'hidden')
endforeach

if 'cuda' in modules
  subdir('backends/cuda_double')
endif
