//! How many sessions are wanted at each moment.

use std::time::Duration;

use crate::util::text::count;

pub const MOST_SESSIONS: usize = 20_000;
const LONGEST: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Debug, Clone)]
pub struct Profile {
    pub title: String,
    /// Times and session counts, interpolated linearly. Two points at the same time make a step.
    points: Vec<(Duration, usize)>,
    pub warm_up: Duration,
}

#[derive(Debug, thiserror::Error)]
pub enum ProfileError {
    #[error("a profile must last more than no time, and at most a day")]
    Length,
    #[error("a profile must have from 1 to {MOST_SESSIONS} sessions at its peak")]
    Peak,
}

impl Profile {
    pub fn ramp(low: usize, high: usize, [warm_up, up, hold, down]: [Duration; 4]) -> Self {
        let legs = [(warm_up, low), (up, high), (hold, high), (down, low)];
        Self { warm_up, ..Self::of_legs(format!("ramp from {low} to {}", count(high, "session")), low, legs) }
    }

    pub fn soak(sessions: usize, warm_up: Duration, length: Duration) -> Self {
        let legs = [(warm_up.saturating_add(length), sessions)];
        Self { warm_up, ..Self::of_legs(format!("soak with {}", count(sessions, "session")), sessions, legs) }
    }

    pub fn spike(low: usize, high: usize, spikes: usize, calm: Duration, burst: Duration) -> Self {
        let once = [(calm, low), (Duration::ZERO, high), (burst, high), (Duration::ZERO, low)];
        let legs = std::iter::repeat_n(once, spikes).flatten().chain([(calm, low)]);
        Self::of_legs(format!("{} from {low} to {}", count(spikes, "spike"), count(high, "session")), low, legs)
    }

    pub fn curve(mut points: Vec<(Duration, usize)>, warm_up: Duration) -> Self {
        points.sort_by_key(|(time, _)| *time);
        let peak = points.iter().map(|(_, sessions)| *sessions).max().unwrap_or_default();
        Self { title: format!("curve up to {}", count(peak, "session")), points, warm_up }
    }

    /// Each leg is how long it takes, and the sessions at its end.
    fn of_legs(title: String, start: usize, legs: impl IntoIterator<Item = (Duration, usize)>) -> Self {
        let ends = legs.into_iter().scan(Duration::ZERO, |time, (length, sessions)| {
            *time = time.saturating_add(length);
            Some((*time, sessions))
        });
        Self { title, points: [(Duration::ZERO, start)].into_iter().chain(ends).collect(), warm_up: Duration::ZERO }
    }

    /// Cut off at this length, or held at its last level until then.
    pub fn lasting(mut self, length: Duration) -> Self {
        let last = (length, self.sessions_at(length));
        self.points.retain(|(time, _)| *time < length);
        self.points.push(last);
        self
    }

    pub fn capped(mut self, most: usize) -> Self {
        self.points.iter_mut().for_each(|(_, sessions)| *sessions = most.min(*sessions));
        Self::curve(self.points, self.warm_up)
    }

    pub fn checked(self) -> Result<Self, ProfileError> {
        match (self.length(), self.peak()) {
            (length, _) if length.is_zero() || length > LONGEST => Err(ProfileError::Length),
            (_, 1..=MOST_SESSIONS) => Ok(self),
            _ => Err(ProfileError::Peak),
        }
    }

    pub fn length(&self) -> Duration {
        self.points.last().map_or(Duration::ZERO, |(time, _)| *time)
    }

    pub fn peak(&self) -> usize {
        self.points.iter().map(|(_, sessions)| *sessions).max().unwrap_or_default()
    }

    pub fn sessions_at(&self, time: Duration) -> usize {
        let (past, coming) = self.points.split_at(self.points.partition_point(|(at, _)| *at <= time));
        match (past.last(), coming.first()) {
            (Some(&(from, before)), Some(&(to, after))) => {
                let along = (time - from).div_duration_f64(to - from);
                (before as f64 + (after as f64 - before as f64) * along).round() as usize
            }
            (last, first) => last.or(first).map_or(0, |(_, sessions)| *sessions),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn each_second(profile: &Profile) -> Vec<usize> {
        (0..profile.length().as_secs()).map(|second| profile.sessions_at(Duration::from_secs(second))).collect()
    }

    #[test]
    fn each_profile_has_its_shape() {
        let seconds = Duration::from_secs;
        assert_eq!(each_second(&Profile::ramp(1, 9, [1, 4, 1, 2].map(seconds))), [1, 1, 3, 5, 7, 9, 9, 5]);
        assert_eq!(each_second(&Profile::soak(3, seconds(1), seconds(2))), [3, 3, 3]);
        assert_eq!(each_second(&Profile::spike(2, 8, 2, seconds(1), seconds(2))), [2, 8, 8, 2, 8, 8, 2]);
        let unsorted = vec![(seconds(5), 0), (seconds(1), 4), (seconds(3), 8)];
        assert_eq!(each_second(&Profile::curve(unsorted, seconds(0))), [4, 4, 6, 8, 4]);
    }
}
