pcollect_bench_program(call_trees)
target_compile_options(bench_call_trees PRIVATE -fno-omit-frame-pointer)
