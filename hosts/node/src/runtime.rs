//! One uvio loop for each JavaScript thread, stepped by Node's loop.

use std::cell::RefCell;
use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;

use napi::bindgen_prelude::{Object, ToNapiValue};
use napi::{Env, Error, Result};
use uvio::{DefaultLoop, Loop};

use crate::node_uv::Trigger;

thread_local! {
    static RUNTIME: RefCell<Option<Rc<Runtime>>> = const { RefCell::new(None) };
}

struct Runtime {
    trigger: Trigger,
    event_loop: Loop,
}

/// Runs `future` as a task. Until it ends, its promise keeps Node running.
pub fn promise<T: ToNapiValue + 'static>(
    env: &Env,
    future: impl Future<Output = io::Result<T>> + 'static,
) -> Result<Object<'_>> {
    let runtime = Runtime::of(env)?;
    let (deferred, promise) = env.create_deferred()?;
    let task = runtime.event_loop.create_task(future);
    runtime.event_loop.create_task(async move {
        let result = task.await.map_err(to_js).and_then(|result| result.map_err(to_js));
        deferred.resolve(|_| result);
    });
    runtime.schedule();
    Ok(promise)
}

impl Runtime {
    fn of(env: &Env) -> Result<Rc<Self>> {
        if let Some(runtime) = RUNTIME.with_borrow(Clone::clone) {
            return Ok(runtime);
        }
        let event_loop = Loop::new(DefaultLoop::new()?).map_err(to_js)?;
        let trigger = Trigger::new(env, event_loop.backend_fd().map_err(to_js)?, step)?;
        let runtime = Rc::new(Self { trigger, event_loop });
        env.add_env_cleanup_hook((), |()| drop(RUNTIME.take()))?;
        RUNTIME.set(Some(runtime.clone()));
        Ok(runtime)
    }

    fn schedule(&self) {
        self.trigger.set_timeout(self.event_loop.next_timeout());
    }
}

fn step() {
    let Some(runtime) = RUNTIME.with_borrow(Clone::clone) else { return };
    // The panic hook reports a panic, which must not unwind into Node.
    if let Ok(Err(error)) = panic::catch_unwind(AssertUnwindSafe(|| runtime.event_loop.step())) {
        eprintln!("uvio: {error}");
    }
    runtime.schedule();
}

fn to_js(error: impl ToString) -> Error {
    Error::from_reason(error.to_string())
}
