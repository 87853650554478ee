//! `UVIO_LOOP`, which counts only in a process that has set no policy.

use std::env;
use std::process::Command;

#[test]
#[ignore = "run by the test below, with the variable set"]
fn print_the_choice_on_request() {
    let choice = || match uvio::try_run(async { uvio::get_running_loop().unwrap().name() }) {
        Ok(name) => name.to_owned(),
        Err(error) => error.to_string(),
    };
    println!("\nchosen: {}", choice());
    uvio::set_event_loop_policy(uvio::DefaultPolicy);
    assert_eq!(choice(), "default", "a policy beats the variable");
}

fn choice(value: Option<&str>) -> String {
    let mut child = Command::new(env::current_exe().unwrap());
    child.args(["--ignored", "--nocapture"]).env_remove("UVIO_LOOP");
    let output = child.envs(value.map(|value| ("UVIO_LOOP", value))).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let stdout = String::from_utf8(output.stdout).unwrap();
    stdout.lines().find_map(|line| line.strip_prefix("chosen: ")).unwrap().to_owned()
}

#[test]
fn the_variable_chooses_the_loop_however_it_is_typed() {
    for value in [None, Some(""), Some("default"), Some(" Default\r\n")] {
        assert_eq!(choice(value), "default");
    }
    let uv = if cfg!(uv_loop) { "uv".into() } else { uvio::Error::UvUnavailable.to_string() };
    for value in ["uv", "UV", "\tuV "] {
        assert_eq!(choice(Some(value)), uv);
    }
    assert_eq!(choice(Some("libuv")), r#"unknown UVIO_LOOP value "libuv": use "uv" or "default""#);
}
