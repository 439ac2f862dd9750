//! Who watches visits.

use super::Report;
use crate::FrontEnd;

impl FrontEnd {
    /// Called once for each visit, as it is dropped, so nothing here may wait.
    pub(super) fn visit_ended(&self, report: &Report) {
        self.counts.visit_ended(report);
        self.recorder.record(&self.host, report);
        self.traffic.count(report);
    }
}
