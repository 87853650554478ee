//! The behaviour tests' harness, which these tests share, asks whether there is a libuv loop.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(uv_loop)");
    if std::env::var_os("CARGO_CFG_UNIX").is_some() {
        println!("cargo::rustc-cfg=uv_loop");
    }
}
