# A backend that misbehaves costs one result, and nothing else.
load common

three='op: matmul, m: 4, n: 5, k: [2, 3, 4]'

# survives FAULT STATUS REASON: only the faulty backend's middle case suffers.
survives() {
    run -1 assay run -e "$three" -b simd -b "$faulty:fault=$1,label=bad" -b blas --shrink 0 \
        -o r.jsonl "${@:4}"
    holds "results | map(.status) == [\"pass\", \"pass\", \"pass\", \"pass\", \"$2\", \"pass\",
        \"pass\", \"pass\", \"pass\"] and .[4].reason == \"$3\" and .[4].gflops == null"
}

@test "a crash is a crash" {
    survives null_pointer crash signal
    says "Segmentation fault"
}

@test "exit(0) is a crash" {
    survives quiet_exit crash exit
    says "called exit(0)"
}

@test "a hang is a timeout" {
    survives deadlock timeout timeout --timeout 2
}

@test "an error is an error" {
    survives launch_error error backend-error
    says "the launch failed"
}

@test "a backend's last words are shown, as text" {
    survives failed_assertion crash signal
    says 'assertion \x1b[31mfailed'
}

@test "a wrong element is shown with its place, its values and a command that reproduces it" {
    run -1 assay run -e "$small" -b "$faulty:fault=wrong_element,label=it's \$(bad)" -b simd \
        --seed 7 --shrink 0 -o r.jsonl
    says "c[3, 4]: got " ", expected " ", limit 0 (exact)" "3 ....#"
    holds 'results | map(.status) == ["fail", "pass"]'
    run -1 bash -c "$(jq -r 'select(.type == "group") | .repro' r.jsonl) -o again.jsonl"
    holds "results[0].message == $(jq 'select(.type == "group") | .message' r.jsonl)" again.jsonl
}

@test "an overrun names the operand and the offset" {
    run -1 assay run -e "$small" -b "$faulty:fault=store_past_end" -b simd --shrink 0 -o r.jsonl
    says "the first byte past the end of c (offset 80)"
    holds 'results | map(.status) == ["crash", "pass"] and .[0].reason == "out-of-bounds"'
    run -1 assay run -e 'op: matmul, m: 2, n: 13, k: 2' -b "$faulty:fault=load_before_start" --shrink 0
    says "12 bytes before the start of b"
}

@test "what one backend does to an input never reaches the next" {
    run -1 assay run -e "$small, alpha: 0.5" -b "$faulty:fault=input_scaled_in_place" -b simd -o r.jsonl
    holds 'results | map(.status) == ["fail", "pass"]'
}

@test "a device that cannot be opened again is exit 2" {
    run -2 assay run -e "$three" -b "$faulty:fault=launch_error,env.FUSE=$PWD/blown" -b simd -o r.jsonl
    says "could not be started again"
    holds 'results | map(.reason) == [null, null, "backend-error", null, "device-lost", null]'
}

@test "--fail-fast stops at the first failure" {
    run -1 assay run -e "$three" -b "$faulty:fault=quiet_exit" --fail-fast -o r.jsonl
    holds 'results | length == 2'
}

# stopped_by SIGNAL: a run that hangs in its second case, whose worker is then gone.
stopped_by() {
    local worker
    assay run -e "$three" -b "$faulty:fault=deadlock" --timeout 100 -o r.jsonl >log 3>&- &
    until grep -qs '"result"' r.jsonl; do sleep 0.05; done
    worker=$(pgrep -P $!)
    kill "-$1" $!
    wait $! || status=$?
    timeout 10 bash -c "while ps -o stat= -p $worker | grep -qv Z; do sleep 0.05; done"
    holds 'map(.type) == ["run", "result"]'
}

@test "Ctrl-C leaves valid results and no worker" {
    stopped_by INT
    ((status == 130))
    grep -q unfinished log
}

@test "a run that is killed leaves valid results and no worker" {
    stopped_by KILL
}
