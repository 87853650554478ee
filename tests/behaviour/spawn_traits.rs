//! futures' `Spawn` and `LocalSpawn`.

use std::rc::Rc;
use std::thread;

use futures::task::{LocalSpawn, LocalSpawnExt, Spawn, SpawnExt};

#[apply(on_every_loop!)]
async fn a_loop_spawns_send_and_local_futures() {
    let event_loop = uvio::get_running_loop().unwrap();
    let local = Rc::new(2);
    let one = event_loop.spawn_with_handle(async { 1 }).unwrap();
    let two = event_loop.spawn_local_with_handle(async move { *local }).unwrap();
    assert_eq!((one.await, two.await), (1, 2));
}

#[apply(on_every_loop!)]
async fn a_handle_spawns_from_another_thread() {
    let handle = uvio::get_running_loop().unwrap().handle();
    let spawner = thread::spawn(move || handle.spawn_with_handle(async { thread::current().id() }));
    assert_eq!(spawner.join().unwrap().unwrap().await, thread::current().id());
}

#[apply(on_every_loop!)]
fn a_closed_loop_refuses_to_spawn() {
    let event_loop = uvio::new_event_loop().unwrap();
    let handle = event_loop.handle();
    let statuses = || [event_loop.status(), event_loop.status_local(), handle.status()];
    assert!(statuses().iter().all(Result::is_ok));
    event_loop.close().unwrap();
    let spawns =
        [event_loop.spawn(async {}), event_loop.spawn_local(async {}), handle.spawn(async {})];
    for refusal in statuses().into_iter().chain(spawns) {
        assert!(refusal.unwrap_err().is_shutdown());
    }
}
