//! What the gate asks of a load section.

use std::time::Duration;

use crate::report::{Grade, Load};

#[derive(Debug, Clone, Copy, Default)]
pub struct LoadLimits {
    pub p99: Option<Duration>,
    pub error_rate: Option<f64>,
    pub grade: Option<Grade>,
}

impl LoadLimits {
    /// Each limit that the run is past, in words.
    pub fn breaches(&self, load: &Load) -> Vec<String> {
        let p99 = load.total.p99_ms.zip(self.p99.map(|limit| limit.as_secs_f64() * 1000.0));
        let errors = load.error_rate().zip(self.error_rate).map(|(rate, limit)| (rate * 100.0, limit * 100.0));
        let is_over = |(value, limit): &(f64, f64)| value > limit;
        let breaches = [
            (load.error_rate() == Some(1.0)).then(|| "no request succeeded under load".to_owned()),
            p99.filter(is_over).map(|(p99, limit)| format!("p99 is {p99} ms, over {limit} ms")),
            errors.filter(is_over).map(|(rate, limit)| format!("the error rate is {rate:.2}%, over {limit:.2}%")),
            (load.grade.zip(self.grade).filter(|(grade, lowest)| grade > lowest))
                .map(|(grade, lowest)| format!("the load grade is {grade:?}, below {lowest:?}")),
        ];
        breaches.into_iter().flatten().collect()
    }
}
