//! The events of the `tracing` feature.

use std::fmt::{Debug, Write};
use std::sync::mpsc;

use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};
use uvio::task::Builder;
use uvio::{Exception, get_running_loop, yield_now};

/// Sends each event as a line: its level, then its fields.
struct Lines(mpsc::Sender<String>);

impl Subscriber for Lines {
    fn event(&self, event: &Event<'_>) {
        let mut line = event.metadata().level().to_string();
        event.record(&mut |field: &Field, value: &dyn Debug| {
            write!(line, " {field}={value:?}").unwrap();
        });
        self.0.send(line).unwrap();
    }

    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

#[apply(on_every_loop!)]
async fn exceptions_are_events_and_in_debug_mode_so_are_spawns_and_polls() {
    let (sender, lines) = mpsc::channel();
    let _subscribed = tracing::subscriber::set_default(Lines(sender));
    let event_loop = get_running_loop().unwrap();
    event_loop.set_exception_handler(|_| {});
    let about = |text: &str| lines.try_iter().filter(|it| it.contains(text)).collect::<Vec<_>>();

    event_loop.set_debug(false);
    Builder::new().name("sheep").spawn(yield_now()).await.unwrap();
    assert_eq!(about("sheep"), [""; 0]);
    event_loop.call_exception_handler(Exception::new("disk").with_error("full"));
    let raised = about("disk");
    assert!(matches!(&raised[..], [it] if it.starts_with("WARN message=disk: full")), "{raised:?}");

    event_loop.set_debug(true);
    event_loop.set_slow_callback_duration(std::time::Duration::MAX);
    let task = Builder::new().name("sheep").spawn(yield_now());
    let fields = format!("id={} name=\"sheep\"", task.id());
    task.await.unwrap();
    let events = about("sheep");
    let [spawned, first, second] = &events[..] else { panic!("{events:?}") };
    assert!(spawned.starts_with(&format!("DEBUG message=spawned {fields} site={}", file!())));
    for polled in [first, second] {
        assert!(polled.starts_with(&format!("TRACE message=polled {fields} took=")), "{polled}");
    }
}
