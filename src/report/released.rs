//! What reports from before `id_version` 1 lack.

use super::Report;

impl Report {
    /// Those reports name a finding's probe only at the end of its message.
    pub(super) fn fill_in_probes(&mut self) {
        let carried = self.baseline.iter_mut().flat_map(|baseline| &mut baseline.unchecked);
        let all = self.findings.iter_mut().chain(&mut self.ignored).chain(carried.map(|entry| &mut entry.finding));
        for finding in all.filter(|finding| finding.called.is_none() && finding.evidence.probe.is_none()) {
            let named = finding.message.strip_suffix(')').and_then(|text| text.rsplit_once("(the probe of "));
            finding.evidence.probe = named.map(|(_, id)| id.to_owned());
        }
    }
}
