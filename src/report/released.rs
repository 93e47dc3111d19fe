//! What reports from before `id_version` 1 lack.

use super::{Finding, Report};

impl Report {
    /// Those reports give a finding's probe, and the time of a slow reply, only in its message.
    pub(super) fn fill_in_evidence(&mut self) {
        let carried = self.baseline.iter_mut().flat_map(|baseline| &mut baseline.unchecked);
        let all = self.findings.iter_mut().chain(&mut self.ignored).chain(carried.map(|entry| &mut entry.finding));
        for Finding { message, evidence, called, .. } in all {
            if called.is_none() && evidence.probe.is_none() {
                let named = message.strip_suffix(')').and_then(|text| text.rsplit_once("(the probe of "));
                evidence.probe = named.map(|(_, id)| id.to_owned());
            }
            let seconds =
                message.strip_prefix("the reply takes ").and_then(|text| text.strip_suffix(" s")?.parse::<f64>().ok());
            evidence.duration_ms = evidence.duration_ms.or(seconds.map(|seconds| (seconds * 1000.0) as u64));
        }
    }
}
