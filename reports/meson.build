report_sources = files(
  'console.c', 'digest.c', 'matrix.c', 'progress.c', 'record.c', 'reporter.c', 'results_file.c',
  'tally.c', 'terminal.c',
)
