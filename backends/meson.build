# Each backend is one module in this build folder. `modules` maps its name to its dependencies.
common = declare_dependency(include_directories: root, dependencies: [maths, loader],
  link_with: static_library('common', 'common/gemm.c', 'common/walk.c',
    include_directories: root, gnu_symbol_visibility: 'hidden'))

modules = {'reference': [mathematics, declare_dependency(sources: 'reference/reference.c')]}
subdir('simd')
if get_option('blas').allowed()
  modules += {'blas': [common,
    declare_dependency(sources: ['blas/blas.c', 'blas/cblas_library.c', 'blas/routines.c'])]}
endif

backends_built = {}
foreach name : ['reference', 'simd', 'blas', 'opencl', 'cuda']
  backends_built += {name: name in modules}
  if name in modules
    shared_module(name, dependencies: modules[name], name_prefix: '',
      gnu_symbol_visibility: 'hidden')
  endif
endforeach
