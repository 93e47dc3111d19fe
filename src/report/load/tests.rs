use std::time::Duration;

use crate::report::*;

/// A run of 100 ms ticks, each given as its sessions, successes and refusals.
fn run(ticks: impl IntoIterator<Item = (u64, u64, u64)>, latency: impl Fn(u64) -> u64) -> Load {
    let mut load = Load { tick_ms: 100, ..Load::default() };
    let mut all = Tally::default();
    for (sessions, successes, refusals) in ticks {
        let mut tick = Tick { at_ms: load.duration_ms, sessions, answered: successes, ..Tick::default() };
        for index in 0..successes + refusals {
            let error = (index >= successes).then_some(ErrorCategory::Backpressure);
            for tally in [&mut tick.tally, &mut all] {
                tally.record(Duration::from_millis(latency(index)), error, || "busy".to_owned());
            }
        }
        load.timeline.push(tick);
        load.duration_ms += 100;
    }
    load.operations.push(Operation { method: "ping".to_owned(), tool: None, tally: all });
    load.summarise();
    load
}

fn ramp() -> impl Iterator<Item = u64> {
    (1..=60).chain([60; 20]).chain((1..60).rev())
}

#[test]
fn percentiles_are_within_a_hundredth_and_leave_refusals_out() {
    let load = run([(1, 1000, 500)], |index| if index < 1000 { index + 1 } else { 0 });
    for (measured, exact) in [(load.total.p50_ms, 500.0), (load.total.p99_ms, 990.0), (load.total.max_ms, 1000.0)] {
        assert!((measured.unwrap() / exact - 1.0).abs() < 0.01, "{measured:?} for {exact}");
    }
}

#[test]
fn the_breaking_point_is_the_first_session_too_many() {
    let load = run(ramp().map(|sessions| (sessions, sessions.min(40) * 10, sessions.saturating_sub(40) * 10)), |_| 10);
    let point = load.breaking_point.unwrap();
    assert_eq!((point.sessions, point.served_sessions, point.recovered_at_ms), (41, 40, Some(9900)));
    assert!(point.reason.contains("backpressure"), "{}", point.reason);
}

#[test]
fn a_recovery_in_the_last_moment_counts() {
    let recovery =
        |last| run([(9, 50, 50); 59].into_iter().chain([last]), |_| 10).breaking_point.unwrap().recovered_at_ms;
    assert_eq!([recovery((2, 20, 0)), recovery((2, 10, 10))], [Some(5900), None]);
}

#[test]
fn scattered_errors_break_nothing_and_few_sessions_cost_no_grade() {
    let scattered = run(ramp().map(|sessions| (sessions, 30, u64::from(sessions == 7) * 3)), |_| 10);
    assert!(scattered.breaking_point.is_none());
    assert_eq!((scattered.grade, run([(10, 50, 0)], |_| 10).grade), (Some(Grade::B), Some(Grade::A)));
    assert_eq!((run([(1, 50, 0)], |_| 1500).grade, run([(1, 0, 9)], |_| 1).grade), (Some(Grade::C), Some(Grade::F)));
}

#[test]
fn a_queue_saturates_and_a_server_that_scales_does_not() {
    let up_to = |workers: u64| run(ramp().map(|sessions| (sessions, sessions.min(workers) * 10, 0)), |_| 10).saturation;
    assert_eq!((up_to(10).map(|knee| knee.sessions), up_to(100).map(|knee| knee.sessions)), (Some(10), None));
}

#[test]
fn only_steady_growth_is_a_leak() {
    let growth = |megabytes: fn(u64) -> u64| {
        let mut load = run([(5, 1, 0); 50], |_| 1);
        load.timeline.iter_mut().zip(0..).for_each(|(tick, at)| tick.memory_bytes = Some(megabytes(at) << 20));
        load.summarise();
        load.memory.unwrap().steady_growth_bytes_per_second
    };
    assert_eq!(growth(|at| 50 + at), Some(10 << 20));
    assert_eq!([growth(|at| 50 + at.min(25) * 4), growth(|at| 50 + at % 7 * 20), growth(|_| 50)], [None; 3]);
}

#[test]
fn stored_runs_merge_into_the_run_that_made_all_their_requests() {
    let stored = |load: Load| serde_json::from_value::<Load>(serde_json::to_value(load).unwrap()).unwrap();
    let mut merged = stored(run([(2, 300, 0); 3], |index| index * 7));
    merged.merge(&stored(run([(3, 200, 0); 3], |index| (index + 300) * 7))).unwrap();
    let whole = run([(5, 500, 0); 3], |index| index * 7);
    assert_eq!(serde_json::to_value(&merged).unwrap(), serde_json::to_value(whole).unwrap());
    assert!(merged.merge(&Load { tick_ms: 1000, ..Load::default() }).is_err());
}
