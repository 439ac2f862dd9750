//! Blob Batch. Each part has a credential of its own, and succeeds or fails alone.

use futures::{StreamExt, stream};
use wasctl_frontend::{Class, Resource};
use wasctl_http::RequestBody;
use wasctl_proto::Door;

use super::Job;
use crate::call::Call;
use crate::fault::{Code, Outcome};
use crate::multipart::{self, Part};
use crate::reply::Reply;
use crate::{auth, service};

const MAX_PARTS: usize = 256;
const PARTS_AT_ONCE: usize = 16;

impl Job<'_> {
    pub(super) async fn batch(self, body: RequestBody) -> Outcome<Reply> {
        if self.is_anonymous() {
            return Err(auth::hidden());
        }
        let parts = multipart::split(&self.call.headers, &body.whole(multipart::MAX_BODY_BYTES).await?, MAX_PARTS)?;
        let calls = parts.iter().map(|part| self.inner(part)).collect::<Outcome<Vec<_>>>()?;
        let runs: Vec<_> = calls.iter().map(|call| self.run(call)).collect();
        let outcomes: Vec<_> = stream::iter(runs).buffered(PARTS_AT_ONCE).collect().await;
        let answer = |(part, outcome): (&Part, Outcome<Reply>)| {
            multipart::answer(part.id(), outcome.unwrap_or_else(|fault| fault.reply(Door::Blob)))
        };
        let boundary = format!("batchresponse_{}", crate::fresh_id(self.front_end));
        let (content_type, body) = multipart::join(&boundary, parts.iter().zip(outcomes).map(answer));
        Ok(Reply::new(202).body(content_type, body))
    }

    /// At a path-style address beyond loopback, Python's SDK leaves the account out of each part's path.
    fn inner(self, part: &Part) -> Outcome<Call> {
        let (Call { account, collection, is_host_style, .. }, (mut head, _)) = (self.call, part.request()?);
        head.extensions = self.call.extensions.clone();
        let starts_with = |names: &[&str]| head.uri.path().starts_with(&format!("/{}/", names.join("/")));
        let has_account = !is_host_style && (collection.is_empty() || starts_with(&[account, collection]));
        if has_account
            && account == collection
            && !["127.0.0.1", "localhost"].iter().any(|own| self.call.host().starts_with(own))
        {
            let refusal = "a batch on a container that is named as its account needs a host-style address";
            return Err(Code::InvalidInput.because(refusal));
        }
        let call = Call::at((!has_account).then(|| (account.clone(), Door::Blob)), Door::Blob, head)?;
        let is_within = call.account == *account && (collection.is_empty() || call.collection == *collection);
        match is_within && !call.rest.is_empty() && matches!(call.operation(), ("DELETE", "") | ("PUT", "tier")) {
            true => Ok(call),
            false => {
                Err(Code::InvalidInput.because("a batch can only delete, or set the tier of, blobs below its own URL"))
            }
        }
    }

    async fn run(self, call: &Call) -> Outcome<Reply> {
        let job = Job { call, grant: &auth::authenticate(self.front_end, call).await?, ..self };
        job.grant.holder.permit(Class::Delete, &Resource::Container(call.collection.clone()))?;
        service::refuse_unimplemented(call)?;
        let outcome = if call.method == "DELETE" { job.delete().await } else { job.set_tier().await };
        outcome.map_err(|fault| job.reword(fault))
    }
}
