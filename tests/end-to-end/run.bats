# `assay run` on the real backends, and what it prints and stores.
load common

@test "the examples pass on reference, simd, blas and opencl" {
    run -0 assay run "$root/cases/smoke/examples.yaml" -b reference -b simd -b blas -b opencl --strict
    says "28 passed, 0 failed"
}

@test "an example with one expected number changed fails on every backend" {
    sed 's/126/127/' "$root/cases/smoke/examples.yaml" >changed.yaml
    run -1 assay run changed.yaml -b reference -b simd -b blas -b opencl -o r.jsonl
    says "c[3, 1]: got 126, expected 127"
    holds 'results | map(select(.status == "fail") | .reason) == [range(4) | "expectation"]'
}

@test "the reference agrees with SciPy, NumPy, ONNX and gguf on every op" {
    run -0 assay run "$root/tests/golden/cases.yaml" -b reference --strict
}

@test "with no arguments, the smoke suite runs on every available backend" {
    run -0 assay run -o r.jsonl
    says GFLOPS GB/s
    holds '["reference", "simd", "blas", "opencl"] - (run.backends | map(.name)) == []'
    holds '(results | length) == run.selected * (run.backends | length)'
}

@test "results have the fields of the contract" {
    run -0 assay run -e "$small" -b simd -o r.jsonl -o again.jsonl
    cmp r.jsonl again.jsonl
    holds 'map(.type) == ["run", "result", "summary"] and last.pass == 1'
    holds 'run | .format == 1 and .seed == 1 and .selected == 1 and .total == 1 and .waivers == [] and
        ([.version, .time, .command, .host.processor, .suite_hash, .backends[0].kernel] | all)'
    holds 'results[0] | .case == "matmul/f32/m=4,n=5,k=3" and .op == "matmul" and .dtype == "f32" and
        .backend == "simd" and .status == "pass" and .arithmetic == "f32" and .calls == 4 and
        .error > 0 and .error < 1 and (.gflops * .seconds * 1e9 / 120 - 1 | fabs) < 1e-4 and
        .gbps > 0 and .repro == null'
}

@test "a case's data depends on the seed and its id, and on nothing else" {
    errors() {
        assay run "$@" -b simd -o r.jsonl >/dev/null
        jq -r 'select(.case // "" | test("m=(7|150),")) | "\(.case) \(.error)"' r.jsonl | sort
    }
    local many='op: matmul, m: 1..200, n: 9, k: 30' two='op: matmul, k: 30, n: 9, m: [150, 7]'
    [[ $(errors -e "$many" -j 2) == "$(errors -e "$two" -j 1)" ]]
    [[ $(errors -e "$two" --seed 2) != "$(errors -e "$two")" ]]
}

@test "a random seed is printed" {
    run -0 assay run -e "$small" -b simd --seed random -o r.jsonl
    says "seed $(jq 'select(.type == "run") | .seed' r.jsonl)"
}

@test "a large product is checked by checksums and samples, and the reference declines it" {
    run -0 assay run -e 'op: matmul, m: 1100, n: 1100, k: 1100' -o r.jsonl -b simd
    holds 'results[0].method == "freivalds+sampled"'
    run -2 assay run -e 'op: matmul, m: 1100, n: 1100, k: 1100' -b reference
    says "too large for plain C" "Nothing was checked"
}

@test "a case too big for memory is reported, and the others still run" {
    run -2 assay run -e 'op: copy, shape: [[2^39], [3]]' -b simd -o r.jsonl
    says "too big for memory"
    holds 'results | map(.status) == ["error", "pass"]'
}

@test "--repeat and --duration go through the cases again, with new data" {
    run -0 assay run -e "$small" -b simd --repeat 5 -o r.jsonl
    holds 'results | map(.error) | unique | length == 5'
    run -0 assay run -e "$small" -b simd --duration 0.3 -o r.jsonl
    holds 'results | length > 1'
}

@test "--op, --dtype, --tag and --filter select cases, and huge ones wait to be asked for" {
    cat >a.yaml <<'YAML'
cases:
  - {name: first, op: matmul, dtype: [f32, f16], m: 1, n: 2, k: 3, tags: [x]}
  - {op: copy, shape: 4}
  - {op: copy, shape: 5, tags: huge}
YAML
    [[ $(assay list a.yaml --op copy) == copy/f32/shape=4 ]]
    [[ $(assay list a.yaml --dtype FP16,bf16) == matmul/f16/m=1,n=2,k=3 ]]
    [[ $(assay list a.yaml --tag x --filter '*f32*') == matmul/f32/m=1,n=2,k=3 ]]
    [[ $(assay list . --filter first | wc -l) == 2 ]]
    [[ $(assay list a.yaml --tag huge) == copy/f32/shape=5 ]]
}

@test "a terminal gets colour and a progress bar, unless NO_COLOR is set; a log gets neither" {
    local command="assay run -e '$small' -b simd --duration 0.5"
    TERM=xterm NO_COLOR='' run -0 script -qec "$command" /dev/null
    says $'\e[32m' '[=='
    TERM=xterm NO_COLOR=1 run -0 script -qec "$command" /dev/null
    never_says $'\e[0m'
    run -0 bash -c "$command"
    never_says $'\e'
}

@test "report shows stored results again, and exits as their run did" {
    run -1 assay run -e "$small" -b "$faulty:fault=wrong_element" -o r.jsonl
    local ending=${output#*"matmul: 1 failure"}
    run -1 assay report r.jsonl
    says "$ending"
    head -n 2 r.jsonl >cut.jsonl
    run -2 assay report cut.jsonl
    says "unfinished"
}

@test "each command's help has examples, and ops and backends describe themselves" {
    for command in run bench fuzz list backends ops report compare history record; do
        run -0 assay $command --help
        says "Examples:" "  assay $command"
    done
    run -0 assay ops matmul
    says alpha "c is not read"
    run -0 assay backends
    says OpenBLAS "isa=" "matmul=tiled|naive|clblast"
}

@test "fuzzing draws many ops and dtypes, and raises no alarm on sound backends" {
    refuses "none of those ops" fuzz --op exp --dtype i8
    run -0 assay fuzz --duration 5 -b simd -b reference -o r.jsonl
    holds 'results | (map(.op) | unique | length >= 30) and (map(.dtype) | unique | length >= 10)'
}

@test "the bundle is small, and runs from any folder on its own libraries" {
    [[ $BUILD == "$root/build" ]] || skip "the bundle holds the plain build"
    "$root/scripts/bundle" bundle.tar.xz
    (($(stat -c %s bundle.tar.xz) < 40000000))
    mkdir "some where"
    tar -xf bundle.tar.xz -C "some where" --strip-components 1
    LD_DEBUG=files LD_DEBUG_OUTPUT=loaded run -0 "some where/assay" run -b simd -b blas -o r.jsonl
    holds 'run.backends[1].properties.file | contains("some where/lib/")'
    run -1 grep -hP 'calling init: /(usr/)?lib\S*/lib(?!(c|m|gcc_s)\.so)' loaded.*
}
