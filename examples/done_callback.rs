//! A done callback sees a task's result before whoever awaits the task.

use std::time::Duration;

pub(crate) async fn compute(say: impl Fn(String) + Clone + 'static) {
    let mut task = uvio::create_task(async {
        uvio::sleep(Duration::from_secs(1)).await;
        6 * 7
    });
    let tell = say.clone();
    task.add_done_callback(move |result| tell(format!("the callback saw {result:?}")));
    say(format!("the await gave {:?}", task.await));
}

fn main() {
    uvio::run(compute(|line| println!("{line}")));
}
