use serde_json::Value;

use crate::support::{Run, unasked};

fn bench(flags: &str) -> Run {
    unasked(&["bench", "--runs", "1", "--threads", "1"]).args(flags.split(' '))
}

fn figures(run: Run) -> Value {
    run.args(["--json"]).run().exits(0).json_lines().remove(0)
}

#[test]
fn gives_every_figure() {
    let report = figures(bench("--size 64KiB --concurrent 2").env("UNASKED_KERNEL", "portable"));
    let positive = "read_ms answer_ms preprocess_ms query_ms decode_ms upload_bytes download_bytes memory_bytes";
    for name in positive.split(' ') {
        assert!(report[name].as_f64().unwrap() > 0.0, "{name}");
    }
    assert_eq!(report["setup_bytes"], 0);
    assert_eq!(report["records"], 256);
    assert_eq!(report["kernel"], "portable");
}

#[test]
fn measures_keywords_hints_and_batches() {
    let report = figures(bench("--engine simple --layout fuse --records 500 --record-bytes 20"));
    assert!(report["setup_bytes"].as_u64().unwrap() > 0);
    assert!(report["table_bytes"].as_u64().unwrap() > 500 * 20);
    assert_eq!(figures(bench("--records 500 --record-bytes 8 --batch 4"))["batch"], 4);
}

#[test]
fn refuses_what_it_cannot_run() {
    bench("--size 100").run().fails_with(&["less than one record"]);
    bench("--size 900GiB").run().fails_with(&["memory", "--size"]);
    bench("--size 1MiB --engine fast").run().fails_with(&["packed"]);
    bench("--size 1MiB --set colour=3").run().fails_with(&["colour"]);
}
