//! Names each platform condition once.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    cfg_aliases::cfg_aliases! {
        // Linux-only fast paths. `--cfg uvio_portable` forces their portable forms, to test them.
        linux_fast: { all(target_os = "linux", not(uvio_portable)) },
        uv_loop: { all(feature = "uv", unix) },
    }
    println!("cargo::rustc-check-cfg=cfg(uvio_loom, uvio_portable, uvio_sanitize)");
}
