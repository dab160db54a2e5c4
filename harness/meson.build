# What the worker and the reference backend share with the runner.
mathematics_sources = files(
  'base/error.c', 'base/host.c', 'base/interrupt.c', 'base/parallel.c', 'base/text.c',
  'tensors/blocks.c', 'tensors/conversions.c', 'tensors/dtype.c', 'tensors/fill.c',
  'tensors/footprint.c', 'tensors/image.c', 'tensors/layout.c', 'tensors/literal.c',
  'tensors/npy.c', 'tensors/pool.c',
  'ops/attention.c', 'ops/blas.c', 'ops/case.c', 'ops/conv.c', 'ops/elementwise.c',
  'ops/functions.c', 'ops/matmul.c', 'ops/movement.c', 'ops/norm.c', 'ops/op.c', 'ops/product.c',
  'ops/product_data.c', 'ops/product_op.c', 'ops/product_screen.c', 'ops/product_sums.c',
  'ops/reduction.c', 'ops/rope.c', 'ops/softmax.c', 'ops/sum.c', 'ops/trsm.c',
  'judge/patch.c',
)

harness_sources = report_sources + files(
  'judge/arithmetic.c', 'judge/compare.c', 'judge/judge.c', 'judge/map.c', 'judge/trial.c',
  'judge/verdict.c',
  'cases/axis.c', 'cases/document.c', 'cases/draw.c', 'cases/entry.c', 'cases/number.c',
  'cases/resolve.c', 'cases/sample.c', 'cases/selection.c', 'cases/shard.c', 'cases/space.c',
  'cases/spelling.c', 'cases/suite.c', 'cases/types.c',
  'workers/arena.c', 'workers/instance.c', 'workers/instance_files.c', 'workers/roster.c',
  'workers/worker.c',
  'runner/check.c', 'runner/known.c', 'runner/lanes.c', 'runner/outcome.c', 'runner/records.c',
  'runner/resume.c', 'runner/stage.c', 'runner/subject.c',
  'timing/bench.c', 'timing/ceilings.c', 'timing/round.c',
  'triage/dump.c', 'triage/groups.c', 'triage/inquest.c', 'triage/ledger.c', 'triage/rule.c',
  'triage/shrink.c',
  'commands/backends.c', 'commands/bench.c', 'commands/campaign.c', 'commands/compare.c',
  'commands/fuzz.c', 'commands/history.c', 'commands/list.c', 'commands/ops.c',
  'commands/ops_page.c', 'commands/options.c', 'commands/record.c', 'commands/report.c',
  'commands/run.c',
  'recorder/entries.c',
)

worker_sources = files(
  'workers/arena.c',
  'workers/process/calls.c', 'workers/process/fp_state.c', 'workers/process/guard.c',
  'workers/process/main.c', 'workers/process/module.c', 'workers/process/timing.c',
  'workers/process/transfer.c',
)

mathematics_library = static_library('mathematics', mathematics_sources,
  include_directories: root, dependencies: [glib, maths], gnu_symbol_visibility: 'hidden')
mathematics = declare_dependency(link_with: mathematics_library, include_directories: root,
  dependencies: [glib, maths, dependency('threads')])

harness_library = static_library('harness', harness_sources, page_changed,
  c_args: source_folder,
  dependencies: [mathematics, jansson, sqlite, yaml])
harness = declare_dependency(link_with: harness_library,
  dependencies: [mathematics, jansson, sqlite, yaml])
