//! The command, as its users run it.

use std::process::{Command, Output};

use serde_json::Value;

const PROGRAM: &str = env!("CARGO_BIN_EXE_uvio-compare");

fn compare(arguments: &str) -> Output {
    Command::new(PROGRAM).args(arguments.split(' ')).output().unwrap()
}

fn compare_under_limit(ulimit: &str, arguments: &str) -> Output {
    let script = format!("ulimit {ulimit} && exec \"$0\" {arguments}");
    Command::new("sh").args(["-c", &script, PROGRAM]).output().unwrap()
}

fn stdout(output: Output) -> String {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn refusal(output: Output) -> String {
    assert!(!output.status.success() && output.stdout.is_empty(), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}

fn workloads(output: Output) -> Vec<Value> {
    let json: Value = serde_json::from_str(&stdout(output)).unwrap();
    assert_eq!(json.as_object().unwrap().len(), 1);
    json["workloads"].as_array().unwrap().clone()
}

fn names(workloads: &[Value]) -> Vec<&str> {
    workloads.iter().map(|workload| workload["name"].as_str().unwrap()).collect()
}

#[test]
fn json_has_a_rate_for_every_workload_on_both_loops() {
    let workloads = workloads(compare("--json --duration 5ms --rounds 2 --connections 3"));
    let expected = "echo 1 KiB, echo 10 KiB, echo 100 KiB, protocol 1 KiB, protocol 10 KiB, \
        protocol 100 KiB, pipelined, spawn, wake, timers, ping-pong";
    assert_eq!(names(&workloads).join(", "), expected);
    for workload in workloads {
        assert!(workload["unit"].as_str().unwrap().ends_with("/s"));
        for name in ["default", "uv"] {
            assert!(workload[name].as_f64().unwrap() > 0.0);
            assert!(workload["spread"][name].is_number());
            assert_eq!(workload["rounds"][name].as_array().unwrap().len(), 2);
        }
        assert!(workload["ratio"].is_number() && workload["faster"].is_null());
    }
}

#[test]
fn options_choose_workloads_and_sizes() {
    let workloads = workloads(compare("--json -w spawn,echo -s 1,1.5k,8MiB -c 2 -d 0.001 -r 1"));
    assert_eq!(names(&workloads), ["echo 1 B", "echo 1536 B", "echo 8 MiB", "spawn"]);
}

#[test]
fn text_has_bars_and_claims_nothing_from_one_round() {
    let text = stdout(compare("-w spawn -d 1ms -r 1"));
    for part in ["spawn (tasks/s)", "  default ", "  uv ", "█", "x default: no clear difference"]
    {
        assert!(text.contains(part), "no {part:?} in {text}");
    }
}

#[test]
fn a_bad_value_is_named_with_its_option() {
    let bad_values = [
        ("--workload", &["nap"][..]),
        ("--duration", &["0", "-1", "soon", "NaN", "inf", "1e30", "5h"]),
        ("--rounds", &["0", "-2", "1.5", "99999999999"]),
        ("--connections", &["0", "-1", "many", "1000000"]),
        ("--size", &["0", "-1", "0.5", "1GiB", "65MiB", "é"]),
    ];
    for (option, values) in bad_values {
        for value in values {
            let message = refusal(compare(&format!("--json {option} {value}")));
            assert!(
                message.contains(option) && message.contains(&format!("'{value}'")),
                "{message}"
            );
        }
    }
}

#[test]
fn a_low_descriptor_limit_is_raised() {
    let output = compare_under_limit("-Sn 50", "--json -w echo -s 1 -c 150 -d 1ms -r 1");
    assert_eq!(names(&workloads(output)), ["echo 1 B"]);
}

#[test]
fn a_hard_descriptor_limit_is_explained() {
    let message = refusal(compare_under_limit("-n 50", "-w echo -c 150"));
    assert!(message.contains("--connections 150") && message.contains("limit is 50"), "{message}");
}

/// With a second one, `cargo install --git` would ask which package is meant.
#[test]
fn no_other_package_of_the_workspace_has_a_binary() {
    let arguments = ["metadata", "--no-deps", "--format-version=1"];
    let metadata = stdout(Command::new(env!("CARGO")).args(arguments).output().unwrap());
    let metadata: Value = serde_json::from_str(&metadata).unwrap();
    let packages = metadata["packages"].as_array().unwrap().iter();
    let targets = packages.flat_map(|package| package["targets"].as_array().unwrap());
    let binaries = Vec::from_iter(targets.filter(|target| target["kind"][0] == "bin").cloned());
    assert_eq!(names(&binaries), ["uvio-compare"]);
}
