//! Puts into words where each job stands.

use wasctl_proto::{ErrorKind, Result};

use super::Steward;
use crate::account::Stage;
use crate::{Account, Job, JobReport, Verdict};

impl Steward {
    pub(super) fn jobs(&self) -> Vec<JobReport> {
        let mut ids: Vec<_> =
            self.atlas.peek(|atlas| atlas.jobs().filter(|job| job.listed).map(|job| job.id).collect());
        ids.sort_unstable();
        ids.into_iter().filter_map(|id| self.job(id).ok()).collect()
    }

    pub(super) fn job(&self, id: u64) -> Result<JobReport> {
        let report = self.atlas.peek(|atlas| {
            let job = atlas.jobs().find(|job| job.id == id)?;
            Some(self.report(job, atlas.busy().find(|(_, account)| account.job() == Some(id))))
        });
        report.ok_or_else(|| ErrorKind::NotFound.because(format_args!("there is no job {id}; see `wasctl job list`")))
    }

    /// `running` is the job's account, unless the job has ended.
    fn report(&self, job: &Job, running: Option<(&String, &Account)>) -> JobReport {
        let Some((name, account)) = running else {
            let stage = match &job.verdict {
                Some(Verdict::Done(words) | Verdict::Cancelled(words)) => words.clone(),
                Some(Verdict::Refused(error)) => error.to_string(),
                None => String::new(),
            };
            return JobReport { job: job.clone(), stage, bytes: 0, stalled: None };
        };
        let primary = &account.primary;
        let mut stage = match account.stage() {
            Some(Stage::Opening) => format!("making it on stamp {primary}"),
            Some(Stage::Closing) => format!("deleting it on stamp {primary}"),
            Some(Stage::Leasing(_)) => format!("putting stamp {primary} under the lease"),
            Some(Stage::Seeding { to, .. } | Stage::CatchingUp(to, _)) => format!("copying it to stamp {to}"),
            Some(Stage::Pausing(to, _)) => format!("pausing it, and sending the last changes to stamp {to}"),
            Some(Stage::Fencing(_)) => format!("waiting for the lease of stamp {primary} to run out"),
            _ if account.arrival.is_some() => format!("starting it on stamp {primary}"),
            _ => "tidying up".into(),
        };
        let progress = self.progress.lock();
        let matters = |stamp: &String| stamp == primary || account.is_bound_for(stamp) || job.verdict.is_some();
        let own =
            || progress.iter().filter(|(step, _)| step.account == *name && step.stamp.as_ref().is_none_or(matters));
        let trouble = own().filter_map(|(_, progress)| progress.trouble.as_ref()).min();
        stage.extend(trouble.map(|(_, cause)| format!(" (held up: {cause})")));
        let (bytes, stalled) =
            (own().map(|(_, progress)| progress.bytes).sum(), trouble.map(|(since, _)| since.elapsed()));
        JobReport { job: job.clone(), stage, bytes, stalled }
    }
}
