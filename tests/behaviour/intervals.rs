//! `time::interval`.

use futures::StreamExt;
use uvio::time::{self, Duration, Instant, Interval, MissedTickBehavior, interval};
use uvio::wait_for;

use crate::support::{ms, panic_text};

/// Takes the first tick of a 100 ms interval, stalls, and returns when the next three were due.
async fn ticks_after_a_stall(behavior: MissedTickBehavior, stall: u64) -> Vec<u128> {
    let mut ticks = interval(ms(100));
    ticks.set_missed_tick_behavior(behavior);
    let start = ticks.tick().await;
    time::advance(ms(stall)).await;
    ticks.take(3).map(|tick| (tick - start).as_millis()).collect().await
}

#[apply(on_every_loop!)]
async fn missed_ticks_burst_shift_or_are_skipped() {
    time::pause();
    assert_eq!(ticks_after_a_stall(MissedTickBehavior::Burst, 350).await, [100, 200, 300]);
    assert_eq!(ticks_after_a_stall(MissedTickBehavior::Delay, 350).await, [100, 450, 550]);
    assert_eq!(ticks_after_a_stall(MissedTickBehavior::Skip, 350).await, [100, 400, 500]);
    assert_eq!(ticks_after_a_stall(MissedTickBehavior::Delay, 105).await, [100, 200, 300]);
}

#[apply(on_every_loop!)]
async fn no_tick_comes_early() {
    let mut ticks = interval(Duration::from_micros(700));
    for _ in 0..20 {
        assert!(ticks.tick().await.into_std() <= std::time::Instant::now());
    }
}

#[apply(on_every_loop!)]
async fn a_reset_moves_the_schedule() {
    time::pause();
    let mut ticks = interval(ms(100));
    let mut next_two = async |reset: fn(&mut Interval)| {
        time::advance(ms(30)).await;
        let start = Instant::now();
        reset(&mut ticks);
        (ticks.tick().await - start, ticks.deadline() - start)
    };
    assert_eq!(next_two(Interval::reset).await, (ms(100), ms(200)));
    assert_eq!(next_two(Interval::reset_immediately).await, (ms(0), ms(100)));
    assert_eq!(next_two(|ticks| ticks.reset_after(ms(7))).await, (ms(7), ms(107)));
    assert_eq!(next_two(|ticks| ticks.reset_at(Instant::now() + ms(9))).await, (ms(9), ms(109)));
}

#[apply(on_every_loop!)]
async fn a_cancelled_wait_uses_up_no_tick() {
    time::pause();
    let mut ticks = interval(ms(100));
    let start = ticks.tick().await;
    assert!(wait_for(ticks.tick(), ms(60)).await.is_err());
    assert_eq!(ticks.tick().await - start, ms(100));
}

#[apply(on_every_loop!)]
async fn a_huge_period_means_never_and_zero_is_refused() {
    use MissedTickBehavior::{Burst, Delay, Skip};
    for period in [Duration::MAX, ms(u64::MAX), ms(1 << 31)] {
        for behavior in [Burst, Delay, Skip] {
            let mut ticks = time::interval_at(Instant::now() - ms(20), period);
            ticks.set_missed_tick_behavior(behavior);
            ticks.tick().await;
            assert!(wait_for(ticks.tick(), ms(2)).await.is_err());
            ticks.reset_after(period);
            assert!(wait_for(ticks.tick(), ms(2)).await.is_err());
            assert!(ticks.deadline() > Instant::now() + ms(1 << 30));
        }
    }
    assert!(panic_text(|| interval(Duration::ZERO)).contains("non-zero"));
}
