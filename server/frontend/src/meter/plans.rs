//! Plans. The catalogue keeps their versions, and knows nothing of prices.

use bytes::Bytes;
use wasctl_billing::Prices;
use wasctl_objects::terms::{Edit, Plan, PlanVersion};
use wasctl_proto::api::change_plan::Change;
use wasctl_proto::api::{self, ChangePlan, ListPlans, PlanInfo, PlanPrices, Plans};
use wasctl_proto::{ErrorKind, Result, decode, encode};

use crate::FrontEnd;
use crate::access::Identity;

impl FrontEnd {
    pub(crate) async fn change_plan(&self, caller: Identity, call: ChangePlan) -> Result<()> {
        caller.require_admin()?;
        let name = call.name;
        let edit = match call.change {
            Some(Change::Create(prices)) => Edit::CreatePlan { name, prices: checked(&prices)? },
            Some(Change::Set(prices)) => Edit::SetPlan { name, prices: checked(&prices)? },
            Some(Change::Delete(true)) => Edit::DeletePlan { name },
            _ => return Err(ErrorKind::Invalid.because("the call does not say how the plan is to change")),
        };
        self.edit_catalogue(call.nonce, edit).await
    }

    pub(crate) async fn list_plans(&self, caller: Identity, call: ListPlans) -> Result<Plans> {
        caller.require_admin()?;
        let exists = |plan: &Plan| plan.prices().is_some();
        let Some(name) = call.name else {
            let mut plans = self.objects.plans().await?;
            plans.retain(exists);
            plans.iter_mut().for_each(|plan| plan.versions = Vec::from_iter(plan.versions.pop()));
            return Ok(Plans { plans: plans.into_iter().map(to_info).collect::<Result<_>>()? });
        };
        match self.objects.plan(&name).await?.filter(exists) {
            Some(plan) => Ok(Plans { plans: vec![to_info(plan)?] }),
            None => Err(ErrorKind::NotFound.because(format_args!("there is no plan {name:?}; see `wasctl plan list`"))),
        }
    }
}

fn checked(prices: &api::Prices) -> Result<Bytes> {
    encode(&Prices::try_from(prices)?)
}

fn to_info(plan: Plan) -> Result<PlanInfo> {
    let version = |PlanVersion { since, prices }| {
        let prices = prices.as_deref().map(decode::<Prices>).transpose()?;
        Ok(PlanPrices { since: since.0, prices: prices.as_ref().map(Into::into) })
    };
    Ok(PlanInfo { name: plan.name, versions: plan.versions.into_iter().map(version).collect::<Result<_>>()? })
}
