//! Which loop a program gets.

use uvio::{DefaultPolicy, Error, Runner, get_event_loop, get_running_loop, new_event_loop};

use crate::support::variant;

async fn loop_name() -> &'static str {
    get_running_loop().unwrap().name()
}

#[apply(on_every_loop!)]
fn a_factory_beats_the_policy() {
    let expected = if variant() == "uv" { "uv" } else { "default" };
    assert_eq!(uvio::run(loop_name()), expected);
    assert_eq!(uvio::get_event_loop_policy().new_event_loop().unwrap().name(), expected);
    assert_eq!(uvio::new_event_loop_or(&DefaultPolicy).unwrap().name(), expected);
    assert_eq!(Runner::new().policy(DefaultPolicy).run(loop_name()), "default");

    let refused = Runner::new().loop_factory(|| Err(Error::Closed)).try_run(async {});
    assert!(matches!(refused, Err(Error::Closed)));
}

#[apply(on_every_loop!)]
fn each_thread_has_its_own_loop() {
    let own = get_event_loop().unwrap();
    assert_eq!(get_event_loop().unwrap(), own);
    let other = std::thread::spawn(|| get_event_loop().unwrap().handle()).join().unwrap();
    assert!(other != own.handle() && other.is_closed());

    let chosen = new_event_loop().unwrap();
    uvio::set_event_loop(chosen.clone());
    assert_eq!(get_event_loop().unwrap(), chosen);
    assert_eq!(own.run_until_complete(async { get_event_loop().unwrap() }).unwrap(), own);

    chosen.close().unwrap();
    assert!(!get_event_loop().unwrap().is_closed());
    uvio::set_event_loop(None);
}
