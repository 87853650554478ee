//! Compiles and runs the code in the README and the manual, as doctests.

macro_rules! pages {
    ($($name:ident: $path:literal,)*) => {$(
        #[doc = include_str!(concat!("../", $path))]
        mod $name {}
    )*};
}

pages! {
    readme: "README.md",
    compare: "docs/compare.md",
    compatibility: "docs/compatibility.md",
    custom_loops: "docs/custom-loops.md",
    debugging: "docs/debugging.md",
    embedding: "docs/embedding.md",
    from_asyncio: "docs/from-asyncio.md",
    libuv: "docs/libuv.md",
    loops: "docs/loops.md",
    networking: "docs/networking.md",
    os: "docs/os.md",
    servers: "docs/servers.md",
    tasks: "docs/tasks.md",
}
