//! The exception handler, debug mode, the task dump and metrics.

use std::future::pending;

use uvio::task::Builder;
use uvio::{Error, Exception, Runner, create_task, get_running_loop, sleep, yield_now};

use crate::support::{Trace, exceptions, ms, subprocess};

#[apply(on_every_loop!)]
fn the_default_handler_prints_the_task_and_survives_a_panicking_one() {
    let output = subprocess(|| {
        uvio::run(async {
            let event_loop = get_running_loop().unwrap();
            assert!(event_loop.get_exception_handler().is_none());
            event_loop.set_exception_handler(|_| panic!("bad handler"));
            assert!(event_loop.get_exception_handler().is_some());
            event_loop.call_exception_handler(Exception::new("disk").with_error("full"));
            event_loop.reset_exception_handler();
            Builder::new().name("sheep").spawn(async { panic!("lost") });
        });
    })
    .output()
    .unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{stderr}");
    let lines: Vec<_> = stderr.lines().filter(|line| line.starts_with("uvio: ")).collect();
    let [original, handler, task] = lines[..] else { panic!("{stderr}") };
    assert_eq!(original, "uvio: disk: full");
    assert!(handler.contains("the exception handler panicked: \"bad handler\""));
    assert!(["\"sheep\"", file!(), "\"lost\""].iter().all(|part| task.contains(part)), "{task}");
}

#[apply(on_every_loop!)]
fn fail_fast_ends_the_run_at_the_first_exception() {
    let result = Runner::new().fail_fast(true).try_run(async {
        create_task(async { panic!("first") });
        create_task(async { panic!("second") });
        pending::<()>().await;
    });
    assert!(matches!(result, Err(Error::Unhandled(text)) if text.contains("first")));
}

#[apply(on_every_loop!)]
async fn debug_mode_reports_a_slow_poll_with_its_task() {
    let (event_loop, reported) = (get_running_loop().unwrap(), exceptions());
    let block = || Builder::new().name("hog").spawn(async { std::thread::sleep(ms(20)) });
    event_loop.set_slow_callback_duration(ms(10));
    event_loop.set_fail_fast(true);
    assert!(!event_loop.get_debug());
    block().await.unwrap();
    assert_eq!(reported.take(), [""; 0]);

    event_loop.set_debug(true);
    block().await.unwrap();
    let names_it = |text: &String| ["\"hog\"", file!(), "held"].iter().all(|it| text.contains(it));
    assert!(reported.take().iter().any(names_it));
}

#[apply(on_every_loop!)]
fn the_environment_turns_debug_mode_on() {
    let mut child = subprocess(|| assert!(uvio::new_event_loop().unwrap().get_debug()));
    for (value, is_on) in [("1", true), (" True ", true), ("0", false), ("", false), ("OFF", false)]
    {
        assert_eq!(child.env("UVIO_DEBUG", value).output().unwrap().status.success(), is_on);
    }
}

#[apply(on_every_loop!)]
async fn the_dump_tells_what_each_task_waits_for() {
    let sleeper = create_task(sleep(ms(600_000)));
    create_task(futures::future::join(sleeper, sleep(ms(600_000))));
    create_task(pending::<()>());
    yield_now().await;
    create_task(async {});
    create_task(async {}).cancel();

    let dump = get_running_loop().unwrap().dump_tasks();
    let states: Vec<_> = dump.lines().map(|line| line.rsplit_once("): ").unwrap().1).collect();
    let expected = [
        "running",
        "waiting for a timer",
        "waiting for a timer or a task",
        "waiting for a wake from outside uvio",
        "ready",
        "being cancelled",
    ];
    assert_eq!(states, expected);
}

#[apply(on_every_loop!)]
async fn the_hook_hears_of_each_task_but_not_of_its_own() {
    let (event_loop, trace) = (get_running_loop().unwrap(), Trace::new());
    let seen = trace.clone();
    event_loop.set_task_hook(move |task| {
        seen.push(task.id());
        create_task(async {});
    });
    let ids = [create_task(async {}).id(), event_loop.create_task(async {}).id()];
    event_loop.call_soon(|| {});
    event_loop.reset_task_hook();
    create_task(async {});
    assert_eq!(trace.take(), ids);
}

#[apply(on_every_loop!)]
async fn metrics_count_tasks_timers_polls_and_busy_time() {
    let event_loop = get_running_loop().unwrap();
    let before = event_loop.metrics();
    create_task(sleep(ms(600_000)));
    create_task(async { std::thread::sleep(ms(10)) });
    assert_eq!((event_loop.metrics().tasks, event_loop.metrics().ready_tasks), (3, 2));
    yield_now().await;

    let after = event_loop.metrics();
    assert_eq!((after.tasks, after.timers, after.polls - before.polls), (2, 1, 3));
    sleep(ms(20)).await;
    assert!(event_loop.metrics().busy - before.busy >= ms(10));

    let handle = event_loop.handle();
    std::thread::spawn(move || handle.call_soon_threadsafe(|| {}).unwrap()).join().unwrap();
    yield_now().await;
    assert_eq!((after.messages, event_loop.metrics().messages), (0, 1));
}
