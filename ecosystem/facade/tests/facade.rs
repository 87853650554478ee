//! The crates that call tokio themselves, in a program whose `tokio` is the facade. `UVIO_LOOP`
//! chooses the loop, so this runs once for each.

#[path = "../../tests/dependents/mod.rs"]
mod dependents;

mod runtime {
    pub use tokio::net::TcpListener;
    pub use tokio::time::{sleep, timeout};
    pub use tokio::{spawn, test};
}

#[tokio::test]
async fn the_tests_run_on_the_chosen_loop() {
    let chosen = std::env::var("UVIO_LOOP").unwrap_or_else(|_| "uv".into());
    assert_eq!(uvio::get_running_loop().unwrap().name(), chosen);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn axum_serve_and_reqwest_work_on_several_threads() -> dependents::Outcome {
    dependents::bounded(dependents::call_axum_with_reqwest()).await
}
