//! Whether a request that failed is tried again, and when.

use std::time::Duration;

use jiff::Timestamp;
use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::evals::model::ProviderError;

const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// Where nothing listens, waiting longer will not help.
const CONNECT_RETRIES: u32 = 1;

pub struct Failure {
    pub error: ProviderError,
    /// The provider's answer, if it is JSON.
    pub body: Value,
    pub retry: Retry,
}

pub enum Retry {
    Never,
    Briefly,
    BackingOff,
    After(Duration),
}

impl Failure {
    pub fn new(error: ProviderError, retry: Retry) -> Box<Self> {
        Box::new(Self { error, body: Value::Null, retry })
    }
}

/// From `Retry-After` in seconds or as a date, Azure's `retry-after-ms`, or Google's `RetryInfo`.
pub fn asked_wait(headers: &HeaderMap, body: &Value, now: Timestamp) -> Option<Duration> {
    let header = |name: &str| Some(headers.get(name)?.to_str().ok()?.trim());
    let number = |text: &str| text.parse::<f64>().ok().filter(|number| number.is_finite());
    let until = |date: &str| {
        let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(date).ok()?;
        Some(date.duration_since(now).as_secs_f64())
    };
    let details = crate::util::json::items(&body["error"]["details"]);
    let seconds = (header("retry-after-ms").and_then(number).map(|milliseconds| milliseconds / 1000.0))
        .or_else(|| header("retry-after").and_then(|text| number(text).or_else(|| until(text))))
        .or_else(|| details.iter().find_map(|detail| number(detail["retryDelay"].as_str()?.strip_suffix('s')?)))?;
    Some(Duration::from_secs_f64(seconds.clamp(0.0, LONGEST_WAIT.as_secs_f64())))
}

pub struct Retries {
    allowed: u32,
    used: u32,
    pub rate_limited: u32,
}

impl Retries {
    pub fn new(allowed: u32) -> Self {
        Self { allowed, used: 0, rate_limited: 0 }
    }

    /// Returns when it is time to try again, or with the error if that is of no use.
    pub async fn wait_after(&mut self, failure: Box<Failure>) -> Result<(), ProviderError> {
        self.rate_limited += u32::from(matches!(failure.error, ProviderError::Refused { status: 429, .. }));
        let wait = match failure.retry {
            _ if self.used >= self.allowed => return Err(failure.error),
            Retry::After(wait) => wait,
            Retry::Briefly if self.used < CONNECT_RETRIES => FIRST_WAIT,
            Retry::BackingOff => {
                // Shortened by up to a quarter, so that tests that run side by side do not come back together.
                let jitter = 1.0 - f64::from(Timestamp::now().subsec_microsecond() % 250) / 1000.0;
                FIRST_WAIT.saturating_mul(2_u32.saturating_pow(self.used)).min(LONGEST_WAIT).mul_f64(jitter)
            }
            Retry::Briefly | Retry::Never => return Err(failure.error),
        };
        self.used += 1;
        tokio::time::sleep(wait).await;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn the_wait_that_is_asked_for_is_read_and_capped() {
        let now = "2015-10-21T07:28:00Z".parse().unwrap();
        let wait = |name: &'static str, value: &str| {
            let headers = HeaderMap::from_iter([(name.parse().unwrap(), value.parse().unwrap())]);
            asked_wait(&headers, &Value::Null, now).map(|wait| wait.as_millis())
        };
        assert_eq!(wait("retry-after", "2"), Some(2000));
        assert_eq!(wait("retry-after", "Wed, 21 Oct 2015 07:28:07 GMT"), Some(7000));
        assert_eq!(wait("retry-after", "Wed, 21 Oct 2015 07:00:00 GMT"), Some(0));
        assert_eq!(wait("retry-after", "1e30"), Some(60_000));
        assert_eq!(wait("retry-after", "NaN"), None);
        assert_eq!(wait("retry-after-ms", "250"), Some(250));
        let google = json!({"error": {"details": [{}, {"retryDelay": "3s"}]}});
        assert_eq!(asked_wait(&HeaderMap::new(), &google, now), Some(Duration::from_secs(3)));
    }
}
