//! Compiles the C host against the headers of the libuv that uvio links.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=src/host.c");
    cc::Build::new().file("src/host.c").include(libuv_headers()).compile("host");
}

/// `libuv-sys2` exports this path only relative to itself, so Cargo is asked where that is.
fn libuv_headers() -> PathBuf {
    let variable = |name| env::var(name).expect("Cargo sets it for build scripts");
    let output = Command::new(variable("CARGO"))
        .args(["metadata", "--format-version=1", "--filter-platform", &variable("TARGET")])
        .output()
        .expect("Cargo runs");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let metadata: serde_json::Value = serde_json::from_slice(&output.stdout).expect("JSON");
    let mut packages = metadata["packages"].as_array().into_iter().flatten();
    let libuv = packages.find(|package| package["links"] == "uv");
    let manifest = libuv.and_then(|package| package["manifest_path"].as_str());
    Path::new(manifest.expect("uvio depends on libuv")).with_file_name("libuv/include")
}
