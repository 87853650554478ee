//! `Queue`, `LifoQueue` and `PriorityQueue`.

use std::cmp::Ordering;
use std::iter;
use std::pin::pin;

use futures::{StreamExt, poll};
use uvio::sync::{Closed, LifoQueue, PriorityQueue, Queue, TryGetError, TryPutError};
use uvio::time::{self, Instant};
use uvio::{Task, create_task, gather_tasks, sleep, wait_for, yield_now};

use crate::support::{ms, panic_text};

fn getter(queue: &Queue<u32>) -> Task<Option<u32>> {
    let queue = queue.clone();
    create_task(async move { queue.get().await })
}

fn putter(queue: &Queue<u32>, item: u32) -> Task<Result<(), Closed<u32>>> {
    let queue = queue.clone();
    create_task(async move { queue.put(item).await })
}

#[apply(on_every_loop!)]
async fn each_kind_has_its_order() {
    let (fifo, lifo, priority) = (Queue::new(), LifoQueue::new(), PriorityQueue::bounded(3));
    for item in [2, 3, 1] {
        fifo.put(item).await.unwrap();
        lifo.put(item).await.unwrap();
        priority.put(item).await.unwrap();
    }
    let mut taken = Vec::new();
    while !fifo.is_empty() {
        taken.push([fifo.get().await, lifo.get().await, priority.get().await].map(Option::unwrap));
    }
    assert_eq!(taken, [[2, 1, 1], [3, 3, 2], [1, 2, 3]]);
}

#[test]
fn equal_priorities_keep_their_order() {
    struct Job(u8);
    impl Ord for Job {
        fn cmp(&self, other: &Self) -> Ordering {
            (self.0 % 2).cmp(&(other.0 % 2))
        }
    }
    impl PartialOrd for Job {
        fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
            Some(self.cmp(other))
        }
    }
    impl PartialEq for Job {
        fn eq(&self, other: &Self) -> bool {
            self.cmp(other).is_eq()
        }
    }
    impl Eq for Job {}

    let queue = PriorityQueue::new();
    (0..10).for_each(|number| queue.put_nowait(Job(number)).unwrap());
    let order: Vec<_> = iter::from_fn(|| queue.get_nowait().ok()).map(|job| job.0).collect();
    assert_eq!(order, [0, 2, 4, 6, 8, 1, 3, 5, 7, 9]);
}

#[apply(on_every_loop!)]
async fn a_full_queue_takes_waiting_puts_in_order() {
    let queue = Queue::bounded(1);
    let putters = [0, 1, 2, 3].map(|item| putter(&queue, item));
    yield_now().await;
    assert!(queue.is_full() && queue.len() == 1 && queue.capacity() == Some(1));
    assert_eq!(queue.get_nowait(), Ok(0));
    assert_eq!(queue.put_nowait(9), Err(TryPutError::Full(9)), "the place is promised");
    putters[1].cancel();
    assert_eq!((queue.get().await, queue.get().await), (Some(2), Some(3)));
    assert_eq!(queue.get_nowait(), Err(TryGetError::Empty));
    assert!(panic_text(|| Queue::<()>::bounded(0)).contains("`new`"));
}

#[apply(on_every_loop!)]
async fn a_cancelled_get_passes_its_item_on() {
    let queue = Queue::new();
    let [first, second, third] = [(); 3].map(|()| getter(&queue));
    yield_now().await;
    queue.put_nowait(1).unwrap();
    assert_eq!(queue.get_nowait(), Err(TryGetError::Empty), "the item is promised");
    first.cancel();
    assert_eq!(second.await.unwrap(), Some(1));
    queue.put_nowait(2).unwrap();
    third.cancel();
    assert_eq!(queue.get().await, Some(2));
}

#[apply(on_every_loop!)]
async fn gets_that_time_out_as_items_arrive_lose_none() {
    time::pause();
    let queue = Queue::bounded(2);
    let producer = queue.clone();
    create_task(async move {
        for item in 0..300 {
            sleep(ms(item % 4)).await;
            producer.put(item).await.unwrap();
        }
        producer.close();
    });
    let (mut items, mut timeouts) = (Vec::new(), 0);
    loop {
        match wait_for(queue.get(), ms(1)).await {
            Ok(Some(item)) => items.push(item),
            Ok(None) => break,
            Err(_) => timeouts += 1,
        }
    }
    assert!(timeouts > 0 && items.into_iter().eq(0..300));
}

#[apply(on_every_loop!)]
async fn closing_refuses_puts_and_lets_the_items_out() {
    let queue = Queue::bounded(2);
    let [_, _, promised, waiting] = [0, 1, 2, 3].map(|item| putter(&queue, item));
    yield_now().await;
    assert_eq!(queue.get_nowait(), Ok(0));
    queue.close();
    assert_eq!(promised.await.unwrap(), Err(Closed(2)));
    assert_eq!(waiting.await.unwrap(), Err(Closed(3)));
    assert_eq!(queue.put(4).await, Err(Closed(4)));
    assert_eq!(queue.put_nowait(5), Err(TryPutError::Closed(5)));
    assert_eq!(queue.clone().into_stream().collect::<Vec<_>>().await, [1]);
    assert_eq!(queue.get_nowait(), Err(TryGetError::Closed));
}

#[apply(on_every_loop!)]
async fn no_get_sees_the_end_while_an_item_may_come_back() {
    let queue = Queue::new();
    let mut first = Box::pin(queue.get());
    assert!(poll!(&mut first).is_pending());
    let others = [getter(&queue), getter(&queue)];
    yield_now().await;
    queue.put_nowait(1).unwrap();
    queue.close();
    yield_now().await;
    drop(first);
    assert!(matches!(gather_tasks(others).await[..], [Ok(Some(1)), Ok(None)]));
}

#[apply(on_every_loop!)]
async fn join_waits_until_every_item_has_been_dealt_with() {
    time::pause();
    let (queue, start) = (Queue::new(), Instant::now());
    [10, 20, 30].into_iter().for_each(|millis| queue.put_nowait(millis).unwrap());
    assert!(poll!(pin!(queue.join())).is_pending());
    for queue in [queue.clone(), queue.clone()] {
        create_task(async move {
            while let Some(millis) = queue.get().await {
                sleep(ms(millis)).await;
                queue.task_done();
            }
        });
    }
    queue.join().await;
    assert_eq!(start.elapsed(), ms(40));
    assert!(panic_text(|| queue.task_done()).contains("more often"));
}
